/* Journals; see weft_ppe.h. */
#include "ppe_writes.h"

#include "weft_ppe.h"

struct journal {
    int has_launched, is_crowded;
    unsigned spare_bytes;      /* the least that its kernels leave */
    struct weft_writes unsent; /* since the start of the last launch */
    struct weft_writes coming; /* by the pieces of a statement that has not been launched */
};

typedef char journal_fits[sizeof(struct journal) <= WEFT_JOURNAL_BYTES ? 1 : -1];

static void add_write(struct weft_writes *writes, struct weft_write write)
{
    /* Two names for one array may interleave, so that neither has its part to itself. */
    for (unsigned i = 0; write.base && i < writes->count; i++)
        if (writes->ranges[i].base == write.base)
            writes->ranges[i].base = write.base = 0;
    if (writes->count < WEFT_MAX_WRITES) {
        writes->ranges[writes->count++] = write;
        return;
    }
    struct weft_write *last = &writes->ranges[WEFT_MAX_WRITES - 1];
    last->low = write.low < last->low ? write.low : last->low;
    last->high = write.high > last->high ? write.high : last->high;
    last->base = 0;
}

static unsigned address_at(unsigned base, long long offset)
{
    return offset < -(long long)base ? 0 : offset > ~base ? ~0U : base + (unsigned)offset;
}

static void add_range(struct weft_writes *writes, unsigned base, long long low, long long high,
                      unsigned owner)
{
    if (low < high)
        add_write(writes,
                  (struct weft_write){ address_at(base, low), address_at(base, high), owner });
}

void weft_journal_open(void *data)
{
    struct journal *journal = data;
    journal->has_launched = journal->is_crowded = 0;
    journal->spare_bytes = ~0U;
    journal->unsent.count = journal->coming.count = 0;
}

void weft_will_write(void *journal, unsigned base, long long low, long long high)
{
    add_range(&((struct journal *)journal)->unsent, base, low, high, 0);
}

/* What is still coming was written by the PPE, in the SPEs' place. */
void weft_will_launch(void *data)
{
    struct journal *journal = data;
    for (unsigned i = 0; i < journal->coming.count; i++)
        weft_will_write(journal, 0, journal->coming.ranges[i].low, journal->coming.ranges[i].high);
    journal->coming.count = 0;
}

void weft_pieces_will_write(void *journal, unsigned base, long long low, long long high)
{
    add_range(&((struct journal *)journal)->coming, base, low, high, base);
}

static void move_writes(struct weft_writes *to, struct weft_writes *from)
{
    for (unsigned i = 0; i < from->count; i++)
        to->ranges[i] = from->ranges[i];
    to->count = from->count;
    from->count = 0;
}

void weft_journal_send(void *data, struct weft_job *job)
{
    static const struct journal *last;
    struct journal *journal = data;
    int follows = journal && journal == last && journal->has_launched && !journal->is_crowded;
    job->launch += follows ? 1 : 2;
    last = journal;
    if (!journal)
        return;
    journal->has_launched = 1;
    /* What lay higher would be lost to each launch of the kernel with the deepest stack. */
    if (job->spare_bytes < journal->spare_bytes)
        journal->spare_bytes = job->spare_bytes;
    job->spare_bytes = journal->spare_bytes;
    move_writes(&job->writes, &journal->unsent);
    move_writes(&journal->unsent, &journal->coming);
}

void weft_journal_note_crowd(void *journal)
{
    ((struct journal *)journal)->is_crowded = 1;
}

int weft_journal_is_crowded(const void *journal)
{
    return ((const struct journal *)journal)->is_crowded;
}
