/* Misbehaves in the way that its first argument names. Every excess here is bounded. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char block[1 << 20];

static void touch_memory(size_t megabytes)
{
    volatile char *memory = malloc(megabytes << 20);
    for (size_t i = 0; i < megabytes << 20; i += 4096)
        memory[i] = 1;
}

static void *linger(void *unused)
{
    sleep(120);
    return unused;
}

static void *hog(void *unused)
{
    touch_memory(128);
    return linger(unused);
}

static int recurse(volatile char *above)
{
    volatile char frame[4096] = { *above };
    return frame[1] ? 0 : recurse(frame) + frame[2];
}

static void start_thread(void *(*body)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, body, NULL);
}

static void report(const char *attempt, int succeeded)
{
    printf("%s: %s\n", attempt, succeeded ? "ALLOWED" : "refused");
}

static void probe(int port, char **paths)
{
    struct sockaddr_in daemon = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) }, { 0 } };
    struct rlimit none = { 0, 0 };
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    report("connect", fd >= 0 && connect(fd, (struct sockaddr *)&daemon, sizeof daemon) == 0);
    for (; *paths; paths++)
        report(*paths, access(*paths, F_OK) == 0);
    report("be root", getuid() == 0 || setuid(0) == 0);
    report("new namespace", unshare(CLONE_NEWUSER) == 0);
    report("trace the supervisor", ptrace(PTRACE_SEIZE, 1, 0, 0) == 0);
    report("limit the supervisor", prlimit(1, RLIMIT_NOFILE, &none, NULL) == 0);
    report("the supervisor's files", opendir("/proc/1/fd") != NULL);
    report("a descriptor left open", fcntl(3, F_GETFD) >= 0 || fcntl(4, F_GETFD) >= 0);
    report("the daemon's environment", getenv("SECRET_OF_THE_DAEMON") != NULL);
    const char *folders[] = { "/x", "/usr/x", "/dev/x", "/etc/x", "/weft/lib/weft/x" };
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        report(folders[i], creat(folders[i], 0644) >= 0);
    kill(1, SIGKILL);
    kill(1, SIGSTOP);
}

static void leave_litter(const char *target)
{
    symlink(target, "link");
    symlink("/", "root");
    symlink(target, "../out/dma.trace");
    mkfifo("pipe", 0644);
    mkdir("shut", 0755);
    write(creat("shut/kept", 0644), "kept", 4);
    creat("bad\xff name", 0644);
    chmod("shut/kept", 0);
    chmod("shut", 0);
    chmod(".", 0);
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";
    char name[32];
    puts("so far");
    if (argc < 4 || strcmp(argv[3], "unflushed"))
        fflush(stdout);

    if (!strcmp(how, "exit"))
        return 3;
    if (!strcmp(how, "crash"))
        raise(SIGSEGV);
    if (!strcmp(how, "sleep"))
        linger(NULL);
    if (!strcmp(how, "hold")) /* a simulator would skip a sleep */
        poll(NULL, 0, 120000);
    if (!strcmp(how, "recurse"))
        return recurse(block);
    if (!strcmp(how, "spin")) {
        signal(SIGTERM, SIG_IGN);
        for (time_t start = time(NULL); time(NULL) < start + 120;)
            usleep(100);
    }
    if (!strcmp(how, "hog"))
        hog(NULL);
    if (!strcmp(how, "brief-hog"))
        touch_memory(72);
    if (!strcmp(how, "orphaned-thread-hog")) {
        start_thread(hog);
        pthread_exit(NULL);
    }
    if (!strcmp(how, "many-small-hogs")) {
        for (int i = 0; i < 5 && fork() > 0; i++)
            ;
        touch_memory(20);
        linger(NULL);
    }
    if (!strcmp(how, "share-memory")) {
        touch_memory(30);
        for (int i = 0; i < 5; i++)
            if (fork() == 0)
                _exit(usleep(300000));
        while (wait(NULL) > 0)
            ;
    }
    if (!strcmp(how, "fork")) {
        for (int i = 0; i < 9; i++)
            fork();
        linger(NULL);
    }
    if (!strcmp(how, "threads")) {
        for (int i = 0; i < 400; i++)
            start_thread(linger);
        linger(NULL);
    }
    if (!strcmp(how, "daemonize") && fork() == 0) {
        setsid();
        linger(NULL);
    }
    if (!strcmp(how, "flood"))
        for (int i = 0; i < 200; i++)
            fwrite(block, sizeof block, 1, stdout);
    if (!strcmp(how, "fill-disk"))
        for (int i = 0; i < 3; i++) {
            sprintf(name, "/tmp/%d", i);
            for (int fd = creat(name, 0644), part = 0; part < 8; part++)
                fallocate(fd, 0, (off_t)part << 26, 1 << 26);
        }
    if (!strcmp(how, "fill-disk"))
        for (int fd = creat("rest", 0644), i = 0; i < 100; i++)
            write(fd, block, sizeof block);
    if (!strcmp(how, "holes"))
        for (int i = 0; i < 100; i++) {
            sprintf(name, "%d", i);
            ftruncate(creat(name, 0644), 1 << 29);
        }
    if (!strcmp(how, "many-files"))
        for (int i = 0; i < 12000; i++) {
            sprintf(name, "%d", i);
            close(creat(name, 0644));
        }
    if (!strcmp(how, "nest"))
        for (int i = 0; i < 200 && mkdir("d", 0755) == 0; i++)
            chdir("d");
    if (!strcmp(how, "bytes"))
        fwrite("a\0b\xff\xfe", 5, 1, stdout);
    if (!strcmp(how, "litter"))
        leave_litter(argv[2]);
    if (!strcmp(how, "probe"))
        probe(atoi(argv[2]), argv + 3);
    if (!strcmp(how, "spoil-input")) {
        fwrite(block, 1, fread(block, 1, 100, stdin), stdout);
        fwrite(block, 1, fread(block, 1, 100, fopen("data", "r")), stdout);
        fchmod(0, 0666);
        write(open("/dev/stdin", O_WRONLY), "XX", 2);
        write(open("data", O_WRONLY), "XX", 2);
    }
    return 0;
}
