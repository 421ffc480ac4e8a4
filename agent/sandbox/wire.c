#include "agent/sandbox/wire.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union control {
    struct cmsghdr header;
    char space[CMSG_SPACE(WIRE_FD_COUNT * sizeof(int))];
};

bool wire_send(int socket, const void *message, size_t size, const int *fds, int fd_count)
{
    union control control = { .space = { 0 } };
    struct iovec body = { (void *)message, size };
    struct msghdr packet = { .msg_iov = &body, .msg_iovlen = 1 };
    if (fd_count > 0) {
        control.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(control.space + CMSG_LEN(0), fds, fd_count * sizeof(int));
        packet.msg_control = &control;
        packet.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL)) == (ssize_t)size;
}

bool wire_receive(int socket, void *message, size_t size, int *fds, int fd_count)
{
    union control control = { .space = { 0 } };
    struct iovec body = { message, size };
    struct msghdr packet = { .msg_iov = &body,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(fd_count * sizeof(int)) };
    for (int i = 0; i < fd_count; i++)
        fds[i] = -1;
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &packet, MSG_CMSG_CLOEXEC)) != (ssize_t)size)
        return false;
    if (control.header.cmsg_len > CMSG_LEN(0))
        memcpy(fds, control.space + CMSG_LEN(0), control.header.cmsg_len - CMSG_LEN(0));
    return true;
}
