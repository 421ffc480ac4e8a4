/* The pool of threads, run with WEFT_THREADS of several sizes. */
#include "runtime/threads/cores.h"
#include "runtime/threads/weft.h"

#include <errno.h>
#include <fenv.h>
#include <glib.h>
#include <glib/gstdio.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { ITERATIONS_MAX = 500 };

/* Each piece waits for its turn and then notes its bounds. */
struct record {
    weft_counter turn;
    int count;
    weft_index begins[ITERATIONS_MAX], ends[ITERATIONS_MAX];
};

static void note_piece(void *context, weft_index begin, weft_index end)
{
    struct record *record = context;
    weft_await(&record->turn, begin);
    record->begins[record->count] = begin;
    record->ends[record->count++] = end;
    weft_post(&record->turn, end);
}

static bool pieces_are_right(weft_index lower, weft_index upper, weft_index grain,
                             enum weft_schedule schedule, double cycles)
{
    struct record record = { .turn = lower };
    weft_parallel(note_piece, &record, lower, upper, grain, schedule, cycles);
    weft_index reached = lower;
    for (int i = 0; i < record.count; i++) {
        weft_index length = record.ends[i] - record.begins[i];
        if (record.begins[i] != reached || length <= 0 ||
            (record.ends[i] < upper && length % grain != 0) ||
            (schedule == WEFT_DYNAMIC && length > grain))
            return false;
        reached = record.ends[i];
    }
    return reached == MAX(lower, upper) &&
           (schedule != WEFT_STATIC || record.count <= weft_threads());
}

static bool random_loops_are_right(guint32 seed, int loops)
{
    static const weft_index starts[] = { 0, -77, PTRDIFF_MIN + 9, PTRDIFF_MAX - ITERATIONS_MAX };
    static const double cycles[] = { 0, WEFT_PLENTY, WEFT_INSIST };
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    for (int i = 0; i < loops; i++) {
        weft_index lower = starts[g_rand_int_range(random, 0, G_N_ELEMENTS(starts))];
        weft_index upper = lower + g_rand_int_range(random, -2, i % 8 ? 12 : ITERATIONS_MAX);
        weft_index grain = g_rand_int_range(random, 1, 9);
        if (!pieces_are_right(lower, upper, grain, i % 3, cycles[g_rand_int_range(random, 0, 3)]))
            return false;
    }
    return true;
}

static void pieces_cover_the_loop_once_and_can_wait_in_order(void **state)
{
    (void)state;
    assert_true(random_loops_are_right(1, 600));
}

/* Runs one piece for each thread; under WEFT_INSIST, each on its own. */
static void run_on_all(weft_piece *piece, void *context)
{
    weft_parallel(piece, context, 0, weft_threads(), 1, WEFT_STATIC, WEFT_INSIST);
}

static void note_thread(void *threads, weft_index begin, weft_index end)
{
    (void)end;
    ((pthread_t *)threads)[begin] = pthread_self();
}

static void static_pieces_stay_with_their_threads(void **state)
{
    (void)state;
    pthread_t first[16], second[16];
    run_on_all(note_thread, first);
    run_on_all(note_thread, second);
    assert_memory_equal(first, second, weft_threads() * sizeof *first);
    assert_true(pthread_equal(first[0], pthread_self()));
    for (int i = 1; i < weft_threads(); i++)
        assert_false(pthread_equal(first[i], first[i - 1]));
}

static void note_slow_piece(void *record, weft_index begin, weft_index end)
{
    g_usleep(1000);
    note_piece(record, begin, end);
}

static void a_loop_that_proves_long_is_shared(void **state)
{
    (void)state;
    struct record first = { 0 }, second = { 0 };
    weft_parallel(note_slow_piece, &first, 0, 64, 1, WEFT_STATIC, 10);
    weft_parallel(note_slow_piece, &second, 0, 64, 1, WEFT_STATIC, 10);
    assert_int_equal(first.count, 1);
    assert_int_equal(second.count, weft_threads());
}

static void note_slow_iterations(void *runs, weft_index begin, weft_index end)
{
    g_usleep(5000);
    for (; begin < end; begin++)
        ((int *)runs)[begin]++;
}

static void a_first_run_that_proves_long_still_runs_each_iteration_once(void **state)
{
    (void)state;
    int runs[100] = { 0 };
    weft_parallel(note_slow_iterations, runs, 0, 100, 3, WEFT_GUIDED, 10);
    for (int i = 0; i < 100; i++)
        assert_int_equal(runs[i], 1);
}

static void count_piece(void *count, weft_index begin, weft_index end)
{
    (void)begin, (void)end;
    __atomic_add_fetch((int *)count, 1, __ATOMIC_RELAXED);
}

static void a_loop_that_proves_short_comes_to_run_alone(void **state)
{
    (void)state;
    int pieces = 0;
    for (int run = 0; run < 10000 && pieces != 1; run++) {
        pieces = 0;
        weft_parallel(count_piece, &pieces, 0, 64, 1, WEFT_STATIC, WEFT_PLENTY);
    }
    assert_int_equal(pieces, 1);
}

struct total {
    weft_counter lock;
    long sum;
};

static void add_under_lock(void *context, weft_index begin, weft_index end)
{
    struct total *total = context;
    weft_lock(&total->lock);
    for (weft_index i = begin; i < end; i++)
        total->sum += i;
    weft_unlock(&total->lock);
}

static void add_in_nested_loop(void *total, weft_index begin, weft_index end)
{
    weft_parallel(add_under_lock, total, begin * 1000, end * 1000, 1, WEFT_DYNAMIC, WEFT_PLENTY);
}

static void nested_loops_share_a_lock(void **state)
{
    (void)state;
    struct total total = { 0 };
    run_on_all(add_in_nested_loop, &total);
    long count = weft_threads() * 1000L;
    assert_int_equal(total.sum, count * (count - 1) / 2);
}

static void set_errno(void *last, weft_index begin, weft_index end)
{
    for (weft_index i = begin; i < end; i++)
        if (i <= *(int *)last)
            errno = 1000 + (int)i;
}

static void errno_is_the_last_iterations(void **state)
{
    (void)state;
    for (int schedule = 0; schedule < 3; schedule++) {
        for (int last = -1; last < 40; last += 13) {
            errno = EPERM;
            weft_parallel(set_errno, &last, 0, 40, 1, schedule, WEFT_INSIST);
            assert_int_equal(errno, last < 0 ? EPERM : 1000 + last);
        }
    }
}

struct quotients {
    double thirds[16];
    long double long_thirds[16];
    bool overflows;
};

static void divide(void *context, weft_index begin, weft_index end)
{
    struct quotients *quotients = context;
    volatile double one = 1;
    volatile long double huge = __LDBL_MAX__;
    quotients->thirds[begin] = one / 3;
    quotients->long_thirds[begin] = one / 3.0L;
    if (quotients->overflows && end == weft_threads()) {
        one = one / 0.0;
        huge = huge * 2;
    }
}

static void rounding_goes_in_and_flags_come_out(void **state)
{
    (void)state;
    struct quotients up = { .overflows = true }, down = { 0 };
    fesetround(FE_UPWARD);
    run_on_all(divide, &up);
    int raised = fetestexcept(FE_DIVBYZERO | FE_OVERFLOW);
    feclearexcept(FE_ALL_EXCEPT);
    fesetround(FE_DOWNWARD);
    run_on_all(divide, &down);
    fesetround(FE_TONEAREST);
    assert_int_equal(raised, FE_DIVBYZERO | FE_OVERFLOW);
    assert_int_equal(fetestexcept(FE_DIVBYZERO | FE_OVERFLOW), 0);
    for (int i = 0; i < weft_threads(); i++) {
        assert_true(up.thirds[i] > down.thirds[i]);
        assert_true(up.long_thirds[i] > down.long_thirds[i]);
    }
}

static void note_signals(void *masks, weft_index begin, weft_index end)
{
    (void)end;
    pthread_sigmask(SIG_BLOCK, NULL, &((sigset_t *)masks)[begin]);
}

static void workers_take_only_their_own_signals(void **state)
{
    (void)state;
    sigset_t masks[16];
    run_on_all(note_signals, masks);
    for (int i = 0; i < weft_threads(); i++) {
        assert_int_equal(sigismember(&masks[i], SIGALRM), i > 0);
        assert_false(sigismember(&masks[i], SIGSEGV));
    }
}

static void *call_from_thread(void *seed)
{
    return random_loops_are_right(GPOINTER_TO_INT(seed), 100) ? seed : NULL;
}

static void the_users_threads_may_call_at_once(void **state)
{
    (void)state;
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, call_from_thread, GINT_TO_POINTER(i + 1));
    for (int i = 0; i < 3; i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
}

static void a_forked_child_gets_workers_of_its_own(void **state)
{
    pid_t child = fork();
    if (child == 0) {
        pthread_t threads[16];
        run_on_all(note_thread, threads);
        _exit(weft_threads() > 1 && pthread_equal(threads[0], threads[1]));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    static_pieces_stay_with_their_threads(state);
}

static void scratch_is_aligned_and_used_again(void **state)
{
    (void)state;
    char *large = weft_scratch_take(3 << 20), *small = weft_scratch_take(100);
    assert_int_equal(((uintptr_t)large | (uintptr_t)small) % 64, 0);
    large[(3 << 20) - 1] = small[99] = 1;
    weft_scratch_give(large);
    weft_scratch_give(small);
    assert_ptr_equal(weft_scratch_take(50), small);
    assert_ptr_equal(weft_scratch_take(50), large);
    weft_scratch_give(large);
    weft_scratch_give(small);
    assert_null(weft_scratch_take(SIZE_MAX - 8));
}

static void the_quota_is_the_least_of_a_groups_ancestry(void **state)
{
    (void)state;
    static const char *const files[][2] = {
        { "a/b/cpu.max", "max 100000\n" },
        { "a/cpu.max", "250000 100000\n" },
        { "cpu/c/cpu.cfs_quota_us", "-1\n" },
        { "cpu/cpu.cfs_quota_us", "50000\n" },
        { "cpu/cpu.cfs_period_us", "100000\n" },
        { "version2", "0::/a/b\n" },
        { "version1", "3:cpuset:/a\n2:cpu,cpuacct:/c\n" },
        { "unlimited", "3:cpuset:/\n0::/elsewhere\n" },
    };
    g_autofree char *root = g_dir_make_tmp(NULL, NULL);
    assert_int_equal(chdir(root), 0);
    g_mkdir_with_parents("a/b", 0700);
    g_mkdir_with_parents("cpu/c", 0700);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        g_file_set_contents_full(files[i][0], files[i][1], -1, G_FILE_SET_CONTENTS_NONE, 0600,
                                 NULL);

    assert_int_equal(weft_cores_quota("version2", root), 3);
    assert_int_equal(weft_cores_quota("version1", root), 1);
    assert_int_equal(weft_cores_quota("unlimited", root), INT_MAX);
    assert_int_equal(weft_cores_quota("absent", root), INT_MAX);

    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        g_remove(files[i][0]);
    const char *const folders[] = { "a/b", "a", "cpu/c", "cpu", root };
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        g_rmdir(folders[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(static_pieces_stay_with_their_threads),
        cmocka_unit_test(a_loop_that_proves_long_is_shared),
        cmocka_unit_test(a_first_run_that_proves_long_still_runs_each_iteration_once),
        cmocka_unit_test(a_loop_that_proves_short_comes_to_run_alone),
        cmocka_unit_test(nested_loops_share_a_lock),
        cmocka_unit_test(errno_is_the_last_iterations),
        cmocka_unit_test(rounding_goes_in_and_flags_come_out),
        cmocka_unit_test(workers_take_only_their_own_signals),
        cmocka_unit_test(a_forked_child_gets_workers_of_its_own),
        /* These use up the loops for which the caller waits for every worker. */
        cmocka_unit_test(pieces_cover_the_loop_once_and_can_wait_in_order),
        cmocka_unit_test(the_users_threads_may_call_at_once),
        cmocka_unit_test(scratch_is_aligned_and_used_again),
        cmocka_unit_test(the_quota_is_the_least_of_a_groups_ancestry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
