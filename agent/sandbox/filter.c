#include "agent/sandbox/filter.h"

#include "agent/error.h"
#include "agent/files.h"

#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>

static const char *const absent_calls[] = {
    /* Namespaces and mounts. clone3's flags cannot be filtered; libc falls back to clone. */
    "unshare setns clone3 mount umount umount2 pivot_root chroot open_tree move_mount fsopen "
    "fsconfig fsmount fspick mount_setattr open_by_handle_at name_to_handle_at",
    /* Other processes. */
    "ptrace process_vm_readv process_vm_writev process_madvise pidfd_getfd kcmp",
    /* Memory that no process's size would show. */
    "memfd_create memfd_secret shmget msgget semget mq_open",
    /* Parts of the kernel that no job needs. */
    "bpf perf_event_open userfaultfd io_uring_setup io_uring_enter io_uring_register keyctl "
    "add_key request_key fanotify_init modify_ldt vm86 vm86old syslog acct quotactl quotactl_fd "
    "swapon swapoff reboot kexec_load kexec_file_load init_module finit_module delete_module",
};

static const char *const forbidden_calls[] = {
    /* A network namespace does not cover every family: vsock reaches the hypervisor. */
    "socket",
    /* These could starve weft-init, which runs as the job's user. */
    "setpriority sched_setscheduler sched_setattr",
};

static int refuse_calls(scmp_filter_ctx filter, const char *const *groups, size_t count, int code)
{
    int failure = 0;
    for (size_t i = 0; i < count; i++) {
        g_auto(GStrv) names = g_strsplit(groups[i], " ", -1);
        for (char **name = names; *name && !failure; name++)
            failure = seccomp_rule_add(filter, SCMP_ACT_ERRNO(code),
                                       seccomp_syscall_resolve_name(*name), 0);
    }
    return failure;
}

static int add_rules(scmp_filter_ctx filter)
{
    /* The boards' simulators are 32-bit programs. Any other ABI kills the caller. */
    int failure =
        seccomp_arch_native() == SCMP_ARCH_X86_64 ? seccomp_arch_add(filter, SCMP_ARCH_X86) : 0;
    if (!failure)
        failure = refuse_calls(filter, absent_calls, G_N_ELEMENTS(absent_calls), ENOSYS);
    if (!failure)
        failure = refuse_calls(filter, forbidden_calls, G_N_ELEMENTS(forbidden_calls), EPERM);
    if (!failure)
        failure = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1,
                                   SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER));
    if (!failure)
        failure = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(prlimit64), 1,
                                   SCMP_A0(SCMP_CMP_MASKED_EQ, UINT32_MAX, 1));
    return failure;
}

static void *filter_compile(G_GNUC_UNUSED void *unused)
{
    AUTO_FD int fd = memfd_create("filter", MFD_CLOEXEC);
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    bool compiled =
        fd >= 0 && filter && add_rules(filter) == 0 && seccomp_export_bpf(filter, fd) == 0;
    seccomp_release(filter);
    return compiled ? file_head(fd, SIZE_MAX) : NULL;
}

int filter_open(GError **error)
{
    static GOnce once = G_ONCE_INIT;
    const GString *program = g_once(&once, filter_compile, NULL);
    if (!program) {
        error_set(error, "libseccomp cannot build the system call filter");
        return -1;
    }
    return file_from_bytes(program->str, program->len, error);
}
