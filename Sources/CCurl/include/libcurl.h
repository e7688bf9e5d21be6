// The part of libcurl's ABI that Runnel uses, so that building needs no libcurl headers.
// `.ci/check-c-declarations` compares each line with the real headers: keep one declaration to a line.
#pragma once
#include <stddef.h>

typedef void CURL;
typedef void CURLM;
typedef void CURLSH;
typedef unsigned int CURLcode;
typedef unsigned int CURLoption;
typedef unsigned int CURLINFO;
typedef int CURLMcode;
typedef unsigned int CURLMoption;
typedef unsigned int CURLMSG;
typedef unsigned int CURLSHcode;
typedef unsigned int CURLSHoption;
typedef unsigned int curlsocktype;
typedef unsigned int curl_infotype;
typedef int curl_socket_t;
typedef long curl_off_t;
typedef size_t (*curl_write_callback)(char *, size_t, size_t, void *);
typedef int (*curl_prereq_callback)(void *, char *, char *, int, int);
typedef int (*curl_sockopt_callback)(void *, curl_socket_t, curlsocktype);
typedef int (*curl_resolver_start_callback)(void *, void *, void *);
typedef int (*curl_debug_callback)(CURL *, curl_infotype, char *, size_t, void *);
typedef CURLcode (*curl_ssl_ctx_callback)(CURL *, void *, void *);
typedef int (*curl_socket_callback)(CURL *, curl_socket_t, int, void *, void *);
typedef int (*curl_multi_timer_callback)(CURLM *, long, void *);

struct curl_slist { char *data; struct curl_slist *next; };
struct curl_tlssessioninfo { unsigned int backend; void *internals; };
struct CURLMsg { CURLMSG msg; CURL *easy_handle; union { void *whatever; CURLcode result; } data; };
typedef unsigned int CURLversion;
typedef struct { CURLversion age; const char *version; unsigned int version_num; const char *host; int features; const char *ssl_version; } curl_version_info_data; // in part

CURLcode curl_global_init(long flags);
curl_version_info_data *curl_version_info(CURLversion age);
CURL *curl_easy_init(void);
void curl_easy_cleanup(CURL *easy);
CURLcode curl_easy_setopt(CURL *easy, CURLoption option, ...);
CURLcode curl_easy_getinfo(CURL *easy, CURLINFO info, ...);
CURLcode curl_easy_pause(CURL *easy, int directions);
CURLcode curl_easy_send(CURL *easy, const void *bytes, size_t count, size_t *sent);
CURLcode curl_easy_recv(CURL *easy, void *bytes, size_t count, size_t *received);
const char *curl_easy_strerror(CURLcode code);
struct curl_slist *curl_slist_append(struct curl_slist *list, const char *line);
void curl_slist_free_all(struct curl_slist *list);
CURLM *curl_multi_init(void);
CURLMcode curl_multi_cleanup(CURLM *multi);
CURLMcode curl_multi_setopt(CURLM *multi, CURLMoption option, ...);
CURLMcode curl_multi_add_handle(CURLM *multi, CURL *easy);
CURLMcode curl_multi_remove_handle(CURLM *multi, CURL *easy);
CURLMcode curl_multi_socket_action(CURLM *multi, curl_socket_t socket, int events, int *running);
struct CURLMsg *curl_multi_info_read(CURLM *multi, int *remaining);
CURLSH *curl_share_init(void);
CURLSHcode curl_share_cleanup(CURLSH *share);
CURLSHcode curl_share_setopt(CURLSH *share, CURLSHoption option, ...);

static const CURLversion CURLVERSION_FIRST = 0;

static const CURLoption CURLOPT_URL = 10002;
static const CURLoption CURLOPT_PROTOCOLS = 181;
static const CURLoption CURLOPT_PATH_AS_IS = 234;
static const CURLoption CURLOPT_CUSTOMREQUEST = 10036;
static const CURLoption CURLOPT_NOBODY = 44;
static const CURLoption CURLOPT_HTTPHEADER = 10023;
static const CURLoption CURLOPT_HTTP_VERSION = 84;
static const CURLoption CURLOPT_HTTP_CONTENT_DECODING = 158;
static const CURLoption CURLOPT_UPLOAD = 46;
static const CURLoption CURLOPT_INFILESIZE_LARGE = 30115;
static const CURLoption CURLOPT_BUFFERSIZE = 98;
static const CURLoption CURLOPT_UPLOAD_BUFFERSIZE = 280;
static const CURLoption CURLOPT_CONNECTTIMEOUT_MS = 156;
static const CURLoption CURLOPT_NOSIGNAL = 99;
static const CURLoption CURLOPT_QUICK_EXIT = 322;
static const CURLoption CURLOPT_PIPEWAIT = 237;
static const CURLoption CURLOPT_FRESH_CONNECT = 74;
static const CURLoption CURLOPT_FORBID_REUSE = 75;
static const CURLoption CURLOPT_SHARE = 10100;
static const CURLoption CURLOPT_ERRORBUFFER = 10010;
static const CURLoption CURLOPT_RESOLVE = 10203;
static const CURLoption CURLOPT_IPRESOLVE = 113;
static const CURLoption CURLOPT_SSLVERSION = 32;
static const CURLoption CURLOPT_PROXY = 10004;
static const CURLoption CURLOPT_HTTPPROXYTUNNEL = 61;
static const CURLoption CURLOPT_CONNECT_ONLY = 141;
static const CURLoption CURLOPT_NOPROXY = 10177;
static const CURLoption CURLOPT_SUPPRESS_CONNECT_HEADERS = 265;
static const CURLoption CURLOPT_UNIX_SOCKET_PATH = 10231;
static const CURLoption CURLOPT_CAINFO = 10065;
static const CURLoption CURLOPT_CAPATH = 10097;
static const CURLoption CURLOPT_PROXY_CAINFO = 10246;
static const CURLoption CURLOPT_PROXY_CAPATH = 10247;
static const CURLoption CURLOPT_SSL_VERIFYPEER = 64;
static const CURLoption CURLOPT_SSL_VERIFYHOST = 81;
static const CURLoption CURLOPT_SSL_ENABLE_ALPN = 226;
static const CURLoption CURLOPT_SSL_CTX_FUNCTION = 20108;
static const CURLoption CURLOPT_SSL_CTX_DATA = 10109;
static const CURLoption CURLOPT_PINNEDPUBLICKEY = 10230;
static const CURLoption CURLOPT_SSLCERT = 10025;
static const CURLoption CURLOPT_SSLKEY = 10087;
static const CURLoption CURLOPT_KEYPASSWD = 10026;
static const CURLoption CURLOPT_HEADERFUNCTION = 20079;
static const CURLoption CURLOPT_HEADERDATA = 10029;
static const CURLoption CURLOPT_WRITEFUNCTION = 20011;
static const CURLoption CURLOPT_WRITEDATA = 10001;
static const CURLoption CURLOPT_READFUNCTION = 20012;
static const CURLoption CURLOPT_READDATA = 10009;
static const CURLoption CURLOPT_PREREQFUNCTION = 20312;
static const CURLoption CURLOPT_PREREQDATA = 10313;
static const CURLoption CURLOPT_SOCKOPTFUNCTION = 20148;
static const CURLoption CURLOPT_SOCKOPTDATA = 10149;
static const CURLoption CURLOPT_RESOLVER_START_FUNCTION = 20272;
static const CURLoption CURLOPT_RESOLVER_START_DATA = 10273;
static const CURLoption CURLOPT_VERBOSE = 41;
static const CURLoption CURLOPT_DEBUGFUNCTION = 20094;
static const CURLoption CURLOPT_DEBUGDATA = 10095;
static const CURLoption CURLOPT_RTSP_REQUEST = 189;

static const CURLINFO CURLINFO_NAMELOOKUP_TIME_T = 6291507;
static const CURLINFO CURLINFO_CONNECT_TIME_T = 6291508;
static const CURLINFO CURLINFO_APPCONNECT_TIME_T = 6291512;
static const CURLINFO CURLINFO_SIZE_UPLOAD_T = 6291463;
static const CURLINFO CURLINFO_NUM_CONNECTS = 2097178;
static const CURLINFO CURLINFO_OS_ERRNO = 2097177;
static const CURLINFO CURLINFO_HTTP_CONNECTCODE = 2097174;
static const CURLINFO CURLINFO_ACTIVESOCKET = 5242924;
static const CURLINFO CURLINFO_TLS_SSL_PTR = 4194349;
static const CURLINFO CURLINFO_CAINFO = 1048637;

static const CURLcode CURLE_OK = 0;
static const CURLcode CURLE_UNSUPPORTED_PROTOCOL = 1;
static const CURLcode CURLE_URL_MALFORMAT = 3;
static const CURLcode CURLE_NOT_BUILT_IN = 4;
static const CURLcode CURLE_COULDNT_RESOLVE_PROXY = 5;
static const CURLcode CURLE_COULDNT_RESOLVE_HOST = 6;
static const CURLcode CURLE_COULDNT_CONNECT = 7;
static const CURLcode CURLE_WEIRD_SERVER_REPLY = 8;
static const CURLcode CURLE_HTTP2 = 16;
static const CURLcode CURLE_PARTIAL_FILE = 18;
static const CURLcode CURLE_OUT_OF_MEMORY = 27;
static const CURLcode CURLE_OPERATION_TIMEDOUT = 28;
static const CURLcode CURLE_SSL_CONNECT_ERROR = 35;
static const CURLcode CURLE_BAD_FUNCTION_ARGUMENT = 43;
static const CURLcode CURLE_UNKNOWN_OPTION = 48;
static const CURLcode CURLE_GOT_NOTHING = 52;
static const CURLcode CURLE_SEND_ERROR = 55;
static const CURLcode CURLE_RECV_ERROR = 56;
static const CURLcode CURLE_SSL_CERTPROBLEM = 58;
static const CURLcode CURLE_PEER_FAILED_VERIFICATION = 60;
static const CURLcode CURLE_BAD_CONTENT_ENCODING = 61;
static const CURLcode CURLE_SEND_FAIL_REWIND = 65;
static const CURLcode CURLE_SSL_CACERT_BADFILE = 77;
static const CURLcode CURLE_SSL_PINNEDPUBKEYNOTMATCH = 90;
static const CURLcode CURLE_HTTP2_STREAM = 92;
static const CURLcode CURLE_AGAIN = 81;
static const CURLcode CURLE_PROXY = 97;

static const CURLMoption CURLMOPT_SOCKETFUNCTION = 20001;
static const CURLMoption CURLMOPT_SOCKETDATA = 10002;
static const CURLMoption CURLMOPT_TIMERFUNCTION = 20004;
static const CURLMoption CURLMOPT_TIMERDATA = 10005;
static const CURLMoption CURLMOPT_MAXCONNECTS = 6;

static const CURLMcode CURLM_OK = 0;

static const CURLMSG CURLMSG_DONE = 1;

static const curl_infotype CURLINFO_TEXT = 0;

static const CURLSHcode CURLSHE_OK = 0;

static const CURLSHoption CURLSHOPT_SHARE = 1;

static const int CURL_LOCK_DATA_CONNECT = 5;
static const int CURL_POLL_IN = 1;
static const int CURL_POLL_OUT = 2;
static const int CURL_POLL_REMOVE = 4;
static const int CURL_CSELECT_IN = 1;
static const int CURL_CSELECT_OUT = 2;
static const int CURL_CSELECT_ERR = 4;
static const int CURL_SOCKET_TIMEOUT = -1;
static const int CURLPAUSE_RECV = 1;
static const int CURLPAUSE_SEND = 4;
static const int CURL_PREREQFUNC_OK = 0;
static const int CURL_PREREQFUNC_ABORT = 1;
static const int CURL_SOCKOPT_OK = 0;
static const int CURL_SOCKOPT_ERROR = 1;
static const int CURL_ERROR_SIZE = 256;

static const long CURL_GLOBAL_DEFAULT = 3;
static const long CURLPROTO_HTTP = 1;
static const long CURLPROTO_HTTPS = 2;
static const long CURL_RTSPREQ_RECEIVE = 11;
static const long CURL_HTTP_VERSION_1_1 = 2;
static const long CURL_HTTP_VERSION_2TLS = 4;
static const long CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE = 5;
static const long CURL_IPRESOLVE_V4 = 1;
static const long CURL_IPRESOLVE_V6 = 2;
static const long CURL_SSLVERSION_TLSv1_2 = 6;

static const size_t CURL_WRITEFUNC_PAUSE = 268435457;
static const size_t CURL_READFUNC_PAUSE = 268435457;
static const size_t CURL_MAX_HTTP_HEADER = 102400;
