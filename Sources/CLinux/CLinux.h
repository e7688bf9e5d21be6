// The system headers that Swift's Glibc module lacks.
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/memfd.h>
#include <malloc.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/statfs.h>
#include <sys/timerfd.h>
#include <sys/syscall.h>
#include <unistd.h>

// Swift has no word for this. It is only a hint, so any address will do.
static inline void runnel_prefetch(unsigned long address) { __builtin_prefetch((const void *)address); }

// glibc declares memfd_create only under _GNU_SOURCE.
static inline int runnel_memory_file(void) { return (int)syscall(SYS_memfd_create, "runnel", MFD_CLOEXEC); }

// The same goes for sync_file_range. Its flag 2 is SYNC_FILE_RANGE_WRITE, and a length of 0 means the whole file.
int sync_file_range(int descriptor, __off64_t offset, __off64_t length, unsigned int flags);
static inline void runnel_start_writeback(int descriptor) { sync_file_range(descriptor, 0, 0, 2); }

// And for these two. The first is O_TMPFILE, and the second came with glibc 2.34.
static const int RUNNEL_UNNAMED_FILE = __O_TMPFILE;
int posix_spawn_file_actions_addclosefrom_np(posix_spawn_file_actions_t *actions, int first);

// A lock of the whole file. The command 37 is F_OFD_SETLK, and a kernel that lacks it has no such locks.
static inline int runnel_set_record_lock(int descriptor, int type) {
    struct flock lock = {.l_type = (short)type};
    int result = fcntl(descriptor, 37, &lock);
    if (result < 0 && errno == EINVAL) errno = ENOLCK;
    return result;
}

// Syncs a descriptor's whole file system. It fails on any that is not known to do so: FUSE only pretends to.
static inline int runnel_sync_file_system(int descriptor) {
    struct statfs info;
    if (fstatfs(descriptor, &info) != 0) return -1;
    unsigned int type = (unsigned int)info.f_type;
    if (type != EXT4_SUPER_MAGIC && type != XFS_SUPER_MAGIC && type != BTRFS_SUPER_MAGIC && type != TMPFS_MAGIC) return -1;
    return (int)syscall(SYS_syncfs, descriptor);
}

// The flag 1 is RENAME_NOREPLACE.
static inline int runnel_rename_if_vacant(const char *source, const char *destination) {
    return (int)syscall(SYS_renameat2, AT_FDCWD, source, AT_FDCWD, destination, 1);
}
