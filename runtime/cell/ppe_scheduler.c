/* Starts the SPEs once, hands them pieces in order, and lets each go on when its inputs are ready.
 * weft_job.h describes the messages. */
#include "ppe_history.h"
#include "ppe_profile.h"
#include "ppe_writes.h"

#include <errno.h>
#include <fenv.h>
#include <libspe2.h>
#include <ppu_intrinsics.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>

enum {
    GUIDED_PARTS = 16, /* a guided schedule's smallest piece is this part of an SPE's share */
    /* The PPE takes its share in so many pieces, from the end. If it turns out slower than was
     * thought, SPEs take the rest, and wait for one such piece at most. */
    SHARE_PARTS = 48,
    FEWEST_SHARE_PARTS = 24, /* unless the share has been measured, and pieces are even */
    /* A launch of so many times its overhead starts with short pieces, to time both sides. */
    PROBED_LAUNCHES = 100,
    QUADWORD_CYCLES = 2 /* of main memory, at 25.6 GB/s */
};

static const double LEAST_SPARED_PART = 0.02;

struct spe {
    spe_context_ptr_t context;
    pthread_t thread;
    struct weft_message pending; /* not answered yet */
    unsigned grains;             /* in its piece */
    unsigned next_task;          /* of a kernel with homes: the first that it may still run */
};

/* The job under way. Iterations are counted in grains from `lower`. */
static struct schedule {
    weft_index lower, upper, grain;
    unsigned next, end; /* of those not handed out */
    unsigned all, share;
    unsigned least_grains; /* that repay a job */
    struct weft_cell_kernel *kernel;
    double grain_work;
    int is_trial;  /* the PPE runs all of it */
    int is_probed; /* the share follows the pieces' times */
    unsigned part; /* that the PPE is running */
    unsigned long long part_start;
    enum weft_schedule kind;
    int started, running, entered;
    unsigned shown_quadwords, got_quadwords; /* of mirrors */
    int is_crowded;
    void *journal;
    unsigned job_bytes;
    weft_index turns[WEFT_MAX_SECTIONS]; /* the start of the piece that may enter */
    char is_entered[WEFT_MAX_SECTIONS];
} schedule;

/* The latest launch, which is judged when the next one starts. */
static struct {
    struct weft_history *history;
    double work, ticks, refetch_ticks;
    unsigned long long ended_at;
} latest;

static struct weft_job job;
static volatile struct weft_message messages[WEFT_MAX_SPES] __attribute__((aligned(128)));
static struct weft_batch batches[WEFT_MAX_SPES];
static struct spe spes[WEFT_MAX_SPES];
static int spe_count;
static struct spe_program_handle *loaded;
static long long stack_room;  /* that program leaves in a local store */
static double forgone_cycles; /* by not loading another program */
static pthread_mutex_t in_use = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t era_lock = PTHREAD_MUTEX_INITIALIZER;
static int is_forked_child; /* which has none of the threads */

static void *run_spe(void *data)
{
    struct spe *spe = data;
    unsigned entry = SPE_DEFAULT_ENTRY;
    if (spe_context_run(spe->context, &entry, 0, &job, (void *)&messages[spe - spes], NULL) < 0) {
        perror("weft: an SPE has failed");
        abort();
    }
    return NULL;
}

static void tell(struct spe *spe, unsigned word)
{
    spe_in_mbox_write(spe->context, &word, 1, SPE_MBOX_ALL_BLOCKING);
}

static void note_fork(void)
{
    is_forked_child = 1;
}

static int start_spe(struct spe *spe, struct spe_program_handle *program)
{
    if (!spe->context)
        spe->context = spe_context_create(0, NULL);
    return spe->context && spe_program_load(spe->context, program) == 0 &&
           pthread_create(&spe->thread, NULL, run_spe, spe) == 0;
}

static void load(const struct weft_cell_kernel *kernel)
{
    sigset_t all, before;
    int error = errno;
    if (!loaded)
        pthread_atfork(NULL, NULL, note_fork);
    for (int i = 0; i < spe_count; i++)
        tell(&spes[i], WEFT_QUIT);
    for (int i = 0; i < spe_count; i++)
        pthread_join(spes[i].thread, NULL);
    /* The program's signals are for its own threads. */
    sigfillset(&all);
    sigdelset(&all, SIGBUS);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGILL);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int wanted = kernel->cores < weft_threads() ? kernel->cores : weft_threads();
    for (spe_count = 0; spe_count < wanted && start_spe(&spes[spe_count], kernel->program);)
        spe_count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    for (int i = 0; i < spe_count; i++) {
        while (messages[i].request == WEFT_NO_REQUEST)
            continue;
        __lwsync();
        stack_room = messages[i].value;
        messages[i].request = WEFT_NO_REQUEST;
    }
    loaded = kernel->program;
    forgone_cycles = 0;
    errno = error;
}

unsigned long long weft_new_era(void)
{
    static unsigned long long last;
    if (is_forked_child)
        return 0;
    pthread_mutex_lock(&era_lock);
    unsigned long long era = ++last;
    pthread_mutex_unlock(&era_lock);
    return era;
}

int weft_cell_pays(struct weft_cell_kernel *kernel, double cycles)
{
    double saved = cycles * kernel->saving - kernel->launch_cycles;
    if (saved <= 0 || history_expects_loss(&kernel->history, cycles) ||
        pthread_mutex_trylock(&in_use) != 0)
        return 0;
    if (loaded != kernel->program)
        forgone_cycles += saved;
    int pays = loaded == kernel->program || forgone_cycles >= kernel->start_cycles;
    kernel->history.asked_at = __mftb();
    pthread_mutex_unlock(&in_use);
    return pays;
}

/* In grains. A profile is taken with the PPE free to answer at once. */
static unsigned ppe_share(void)
{
    const struct weft_cell_kernel *kernel = schedule.kernel;
    int is_known = history_knows_both(&kernel->history);
    if (!kernel->share_percent || job.batches)
        return 0;
    double part =
        is_known ? history_share(&kernel->history, spe_count) : kernel->share_percent / 100.0;
    /* A share would move the bounds of the SPEs' pieces from launch to launch. */
    if (job.has_mirrors && is_known && part * WEFT_LEAST_SHARE_PART < 1)
        return 0;
    unsigned share = (unsigned)(schedule.all * part);
    int is_safe = is_known ? schedule.kind == WEFT_STATIC : kernel->is_doubtful;
    return share >= (is_safe ? 2 : FEWEST_SHARE_PARTS) ? share : 0;
}

static unsigned grains_in_next_piece(void)
{
    unsigned cores = spe_count, left = schedule.end - schedule.next;
    unsigned theirs = schedule.all - schedule.share;
    unsigned least = theirs / (cores * GUIDED_PARTS) + 1;
    if (schedule.kind == WEFT_DYNAMIC)
        return 1;
    if (schedule.is_probed && !history_knows_both(&schedule.kernel->history))
        return least < left ? least : left;
    if (schedule.kind == WEFT_STATIC && !schedule.is_probed && schedule.started < spe_count)
        return theirs / cores + ((unsigned)schedule.started < theirs % cores);
    if (!schedule.is_probed) {
        /* What the PPE has left of its share is not worth a job if it is little. */
        if (schedule.share && left < schedule.least_grains)
            return 0;
        least = schedule.least_grains > least ? schedule.least_grains : least;
    }
    unsigned parts = schedule.kind == WEFT_GUIDED ? 2 * cores : cores + 1;
    unsigned even = (unsigned)((double)left * theirs / schedule.all / parts);
    return even > least ? even : least < left ? least : left;
}

static weft_index iteration(unsigned grains)
{
    unsigned offset = grains * (unsigned)schedule.grain;
    return grains == schedule.all ? schedule.upper : (weft_index)(schedule.lower + offset);
}

/* An SPE runs its tasks in their order, so the earliest that has not ended is never held up. */
static int take_task(int spe, unsigned *first)
{
    *first = spes[spe].next_task;
    while (*first < schedule.all && schedule.kernel->homes[*first] % spe_count != spe)
        ++*first;
    spes[spe].next_task = *first + 1;
    spes[spe].grains = 1;
    return *first < schedule.all;
}

static int take_grains(int spe, unsigned *first)
{
    *first = schedule.next;
    spes[spe].grains = schedule.next < schedule.end ? grains_in_next_piece() : 0;
    schedule.next += spes[spe].grains;
    return spes[spe].grains > 0;
}

static void start_piece(int spe)
{
    unsigned first;
    if (!(schedule.kernel->homes ? take_task(spe, &first) : take_grains(spe, &first)))
        return;
    job.pieces[spe].first = iteration(first);
    job.pieces[spe].end = iteration(first + spes[spe].grains);
    schedule.started++;
    schedule.running++;
    __lwsync();
    tell(&spes[spe], schedule.job_bytes);
}

static void note_pace(struct weft_pace *pace, unsigned grains, double ticks)
{
    pace_note(pace, grains * schedule.grain_work, ticks);
    if (schedule.is_probed && history_knows_both(&schedule.kernel->history))
        schedule.share =
            (unsigned)(schedule.all * history_share(&schedule.kernel->history, spe_count));
}

/* Carries out an SPE's pending request, unless it has to wait. Gives whether it did. */
static int serve(int spe)
{
    struct weft_message *message = &spes[spe].pending;
    weft_counter *counter = (weft_counter *)(unsigned long)message->subject;
    switch (message->request) {
    case WEFT_ENTER:
        if (message->value ? schedule.is_entered[message->subject]
                           : schedule.turns[message->subject] != job.pieces[spe].first)
            return 0;
        schedule.is_entered[message->subject] = 1;
        schedule.entered++;
        break;
    case WEFT_LEAVE:
        schedule.is_entered[message->subject] = 0;
        schedule.entered--;
        schedule.turns[message->subject] = job.pieces[spe].end;
        break;
    case WEFT_POST:
        *counter = message->value;
        break;
    case WEFT_AWAIT:
        if (*counter < message->value)
            return 0;
        break;
    case WEFT_MEASURED:
        weft_profile_add(spe, &batches[spe]);
        break;
    case WEFT_DONE:
        note_pace(&schedule.kernel->history.spe, spes[spe].grains, (double)message->value);
        message->request = WEFT_NO_REQUEST;
        schedule.running--;
        schedule.shown_quadwords += message->subject >> 16;
        schedule.got_quadwords += message->subject & 0xffff;
        schedule.is_crowded |= message->subject == WEFT_CROWDED;
        start_piece(spe);
        return 1;
    }
    message->request = WEFT_NO_REQUEST;
    __lwsync();
    tell(&spes[spe], 0);
    return 1;
}

static inline int has_messages(void)
{
    return (messages[0].request | messages[1].request | messages[2].request | messages[3].request |
            messages[4].request | messages[5].request | messages[6].request |
            messages[7].request) != WEFT_NO_REQUEST;
}

static void serve_messages(void)
{
    for (int i = 0; i < spe_count; i++) {
        if (messages[i].request == WEFT_NO_REQUEST)
            continue;
        __lwsync();
        spes[i].pending = messages[i];
        messages[i].request = WEFT_NO_REQUEST;
    }
    /* One request can release another. */
    for (int has_served = 1; has_served;) {
        has_served = 0;
        for (int i = 0; i < spe_count; i++)
            if (spes[i].pending.request != WEFT_NO_REQUEST)
                has_served |= serve(i);
    }
}

static int can_launch(struct weft_cell_kernel *kernel)
{
    if (loaded != kernel->program) {
        load(kernel);
        kernel->history.asked_at = __mftb();
    }
    /* The compiler could only estimate the code's size, and nothing guards an SPE's stack. */
    return spe_count > 0 && stack_room >= kernel->stack_bytes;
}

/* The estimate may be far too low, so there are pieces for all in any case. */
static unsigned least_grains(const struct weft_cell_kernel *kernel, unsigned all, double cycles)
{
    double most = (double)all / (2 * spe_count);
    return (unsigned)(all * kernel->launch_cycles < most * cycles
                          ? all * kernel->launch_cycles / cycles
                          : most);
}

static void judge_latest_launch(void)
{
    if (!latest.history)
        return;
    double serial_ticks = (double)(__mftb() - latest.ended_at);
    history_note_launch(latest.history, latest.work,
                        latest.ticks + history_aftermath(latest.refetch_ticks, serial_ticks));
    latest.history = NULL;
}

int weft_cell_start(struct weft_cell_kernel *kernel, const void *context, unsigned bytes,
                    weft_index lower, weft_index upper, weft_index grain, enum weft_schedule kind,
                    double cycles, void *journal)
{
    if (is_forked_child || fegetround() != FE_TONEAREST || pthread_mutex_trylock(&in_use) != 0)
        return 0;
    judge_latest_launch();
    if (!can_launch(kernel)) {
        pthread_mutex_unlock(&in_use);
        return 0;
    }
    unsigned all = ((unsigned)upper - (unsigned)lower - 1) / (unsigned)grain + 1;
    job.kernel = kernel->index;
    job.spare_bytes = (unsigned)(stack_room - kernel->stack_bytes);
    job.batches = weft_profile_is_on() ? (unsigned)(unsigned long)batches : 0;
    schedule = (struct schedule){
        .lower = lower,
        .upper = upper,
        .grain = grain,
        .end = all,
        .all = all,
        .least_grains = least_grains(kernel, all, cycles),
        .kernel = kernel,
        .journal = journal,
        .grain_work = cycles < WEFT_PLENTY ? cycles / all : 1,
        .is_trial =
            !job.batches &&
            history_wants_trial(&kernel->history, cycles * kernel->ppe_cycles / WEFT_TICK_CYCLES),
        .kind = kind,
        .job_bytes = (offsetof(struct weft_job, context) + bytes + 15) & ~15U,
    };
    if (schedule.is_trial)
        return 1;
    job.has_mirrors = kernel->has_mirrors && (kernel->homes || !weft_journal_is_crowded(journal)) &&
                      history_wants_mirrors(&kernel->history, all * schedule.grain_work);
    schedule.share = ppe_share();
    job.has_mirrors &= !schedule.share;
    weft_journal_send(journal, &job);
    schedule.is_probed = schedule.share && !history_knows_both(&kernel->history) &&
                         cycles > PROBED_LAUNCHES * kernel->launch_cycles;
    for (int i = 0; i < WEFT_MAX_SECTIONS; i++)
        schedule.turns[i] = lower;
    memcpy(job.context, context, bytes);
    for (int i = 0; i < spe_count; i++) {
        spes[i].next_task = 0;
        start_piece(i);
    }
    return 1;
}

/* No SPE enters a section while the PPE runs a piece, since nobody answers it. So the PPE has every
 * section to itself if it starts when they are empty. */
static unsigned grains_in_next_part(void)
{
    unsigned left = schedule.end - schedule.next, part = schedule.share / SHARE_PARTS + 1;
    if (schedule.is_trial)
        return left;
    return !schedule.share || schedule.entered ? 0 : part < left ? part : left;
}

/* Mirrors must spare main memory some part of a launch's time: that of the share which the PPE has
 * done without, if that is more. */
static void note_launch(struct weft_history *history, double ticks)
{
    const struct weft_cell_kernel *kernel = schedule.kernel;
    double work = schedule.all * schedule.grain_work;
    if (job.has_mirrors && !kernel->homes) {
        if (schedule.is_crowded)
            weft_journal_note_crowd(schedule.journal);
        double share = kernel->share_percent ? history_share(history, spe_count) : 0;
        double part = kernel->saving == 1         ? 0
                      : share > LEAST_SPARED_PART ? share
                                                  : LEAST_SPARED_PART;
        history_note_mirrors(history, work, schedule.is_crowded ? 0 : schedule.shown_quadwords,
                             schedule.got_quadwords,
                             part * ticks * WEFT_TICK_CYCLES / QUADWORD_CYCLES);
    }
    if (job.batches)
        return;
    unsigned iterations = (unsigned)schedule.upper - (unsigned)schedule.lower;
    latest.history = history;
    latest.work = work;
    latest.ticks = ticks;
    latest.refetch_ticks = iterations <= kernel->cached_iterations
                               ? iterations * kernel->refetch_cycles / WEFT_TICK_CYCLES
                               : 0;
    latest.ended_at = __mftb();
}

int weft_cell_serve(weft_index *first, weft_index *end)
{
    struct weft_history *history = &schedule.kernel->history;
    if (schedule.part)
        note_pace(&history->ppe, schedule.part, (double)(__mftb() - schedule.part_start));
    for (;;) {
        if (has_messages())
            serve_messages();
        if ((schedule.part = grains_in_next_part())) {
            *end = iteration(schedule.end);
            schedule.end -= schedule.part;
            *first = iteration(schedule.end);
            schedule.part_start = __mftb();
            return 1;
        }
        if (schedule.running == 0)
            break;
        while (!has_messages())
            continue;
    }
    if (!schedule.is_trial)
        note_launch(history, (double)(__mftb() - history->asked_at));
    pthread_mutex_unlock(&in_use);
    return 0;
}
