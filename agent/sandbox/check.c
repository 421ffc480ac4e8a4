/* Tries the sandbox, and works out what to tell an administrator whose machine forbids it. */
#include "agent/error.h"
#include "agent/files.h"
#include "agent/install.h"
#include "agent/sandbox/sandbox.h"

#include <unistd.h>

static const struct {
    const char *file, *blocking_value, *fix;
} kernel_settings[] = {
    { "/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1",
      "sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0" },
    { "/proc/sys/kernel/unprivileged_userns_clone", "0",
      "sudo sysctl -w kernel.unprivileged_userns_clone=1" },
    { "/proc/sys/user/max_user_namespaces", "0", "sudo sysctl -w user.max_user_namespaces=15000" },
};

static char *find_fix(void)
{
    g_autofree char *init = install_path("lib/weft/weft-init");
    if (access("/usr/bin/bwrap", X_OK) < 0)
        return g_strdup("Install bubblewrap: sudo apt-get install bubblewrap");
    if (access(init, X_OK) < 0)
        return g_strdup_printf("%s is missing. Run `meson install -C build`, and start the "
                               "installed program.",
                               init);
    for (size_t i = 0; geteuid() != 0 && i < G_N_ELEMENTS(kernel_settings); i++) {
        g_autofree char *value = NULL;
        if (g_file_get_contents(kernel_settings[i].file, &value, NULL, NULL) &&
            g_str_equal(g_strchomp(value), kernel_settings[i].blocking_value))
            return g_strdup_printf("Allow user namespaces (and keep the setting in a file under "
                                   "/etc/sysctl.d): %s",
                                   kernel_settings[i].fix);
    }
    if (access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0)
        return g_strdup("Let the container make namespaces: docker run --cap-add SYS_ADMIN "
                        "--cap-add NET_ADMIN --security-opt seccomp=unconfined --security-opt "
                        "apparmor=unconfined --security-opt systempaths=unconfined ...");
    return g_strdup("Weft needs Linux 5.14 and bubblewrap 0.8 or later, and the right to make "
                    "namespaces, which a chroot or systemd's RestrictNamespaces= takes away. This "
                    "command must work: bwrap --unshare-all --ro-bind / / --proc /proc true");
}

static bool run_trivial_command(GError **error)
{
    AUTO_FD int log = file_from_bytes("", 0, error);
    g_autoptr(Sandbox) sandbox = log < 0 ? NULL : sandbox_open(1 << 20, error);
    struct command command = {
        .argv = (const char *[]){ "true", NULL },
        .limits = { .time_ms = 30000,
                    .output_bytes = 1024,
                    .memory_bytes = 64 << 20,
                    .processes = 8,
                    .disk_bytes = 1 << 20,
                    .files = 8 },
        .input = -1,
        .outputs = { log, log },
        .cancel = -1,
    };
    struct outcome outcome;
    if (!sandbox || !sandbox_run(sandbox, &command, &outcome, error))
        return false;
    g_autoptr(GString) said = file_head(log, 1024);
    return outcome.exit_code == 0 ||
           error_set(error, "nothing runs in the sandbox: %s", g_strchomp(said->str));
}

bool sandbox_check(GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (run_trivial_command(&cause))
        return true;
    g_autofree char *fix = find_fix();
    return error_set(error, "%s\n%s", cause->message, fix);
}
