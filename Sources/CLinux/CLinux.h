// The system headers that Swift's Glibc module lacks.
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
