/* The least that libmicrohttpd can do: one thread that answers everything with one file's bytes. */
#include <microhttpd.h>
#include <netinet/in.h>
#include <stdio.h>

static enum MHD_Result answer(void *response, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *bytes,
                              size_t *length, void **context)
{
    (void)path, (void)method, (void)version, (void)bytes, (void)length;
    if (*context)
        return MHD_queue_response(connection, MHD_HTTP_OK, response);
    *context = response; /* a reply to the first call would close the connection */
    return MHD_YES;
}

/* Prints its port, and serves until its standard input ends. */
int main(int argc, char **argv)
{
    static char bytes[1 << 20];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file)
        return 2;
    size_t length = fread(bytes, 1, sizeof bytes, file);
    struct sockaddr_in loopback = { .sin_family = AF_INET,
                                    .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    struct MHD_Daemon *server =
        MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, NULL, NULL, answer,
                         MHD_create_response_from_buffer(length, bytes, MHD_RESPMEM_PERSISTENT),
                         MHD_OPTION_SOCK_ADDR, &loopback, MHD_OPTION_END);
    printf("%d\n", MHD_get_daemon_info(server, MHD_DAEMON_INFO_BIND_PORT)->port);
    fflush(stdout);
    getchar();
    return 0;
}
