/* Mirrors. One has room for a range of main memory, and holds a part of that range. Windows lie in
 * it, so it has whatever this SPE has read or written there.
 *
 * During a launch nobody else writes what its user touches: pieces of a loop are independent, and
 * the tasks that write a mirrored array run on one SPE. Between launches, the job lists what has
 * been written, and the mirror forgets that, but for the part that only this SPE has written. */
#include "spe_keep.h"
#include "stream.h"

enum {
    QUADWORD = 16,
    LINE = 128,
    LARGEST_BYTES = 256 * 1024,
    /* Gets into a mirror do not overlap computing, so one that keeps missing is left unused. */
    MOST_MISSES = 3
};

struct range {
    unsigned low, high;
};

static struct mirror {
    struct range room; /* whole lines */
    struct range held; /* whole quadwords, so that no get lands on a byte that is in use */
    int misses;
} mirrors[WEFT_MAX_MIRRORS];
static int mirror_count;

/* An array of the running launch. */
static struct slot {
    struct mirror *mirror;
    unsigned char *data; /* for the start of its room */
    unsigned base;
    struct range own, deferred;
    unsigned shown_bytes, read_bytes, got_bytes;
} slots[WEFT_MAX_SLOTS];
static int slot_count;
static int is_crowded;        /* one has found no room */
static unsigned closed_slots; /* a bit for each that can be opened no more */

static struct weft_block *block_of(const struct mirror *mirror)
{
    return &weft_blocks[WEFT_MAX_TABLES + (mirror - mirrors)];
}

static unsigned round_down(unsigned address, unsigned unit)
{
    return address & -unit;
}

static unsigned round_up(unsigned address, unsigned unit)
{
    return (address + unit - 1) & -unit;
}

static unsigned length_of(struct range range)
{
    return range.high > range.low ? range.high - range.low : 0;
}

static struct range hull_of(struct range a, struct range b)
{
    return (struct range){ a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high };
}

static int adjoin(struct range a, struct range b)
{
    return a.low <= b.high && b.low <= a.high;
}

/* Keeps the longer side. */
static void forget(struct mirror *mirror, unsigned low, unsigned high)
{
    struct range held = mirror->held;
    if ((low >= high) | (high <= held.low) | (low >= held.high))
        return;
    struct range below = { held.low, round_down(low, QUADWORD) };
    struct range above = { high < held.high ? round_up(high, QUADWORD) : held.high, held.high };
    mirror->held = length_of(below) > length_of(above) ? below : above;
}

static void forget_writes(struct mirror *mirror, const struct weft_writes *writes)
{
    const struct slot *user = 0;
    for (const struct slot *slot = slots; slot < slots + slot_count; slot++)
        user = slot->mirror == mirror ? slot : user;
    for (unsigned i = 0; i < writes->count && length_of(mirror->held); i++) {
        const struct weft_write *write = &writes->ranges[i];
        if (user && user->base == write->base && length_of(user->own)) {
            forget(mirror, write->low, user->own.low);
            forget(mirror, user->own.high, write->high);
        } else {
            forget(mirror, write->low, write->high);
        }
    }
    if (user && (user->read_bytes | user->got_bytes))
        mirror->misses = 2 * user->got_bytes > user->shown_bytes ? mirror->misses + 1 : 0;
}

void weft_mirrors_begin(const struct weft_job *job, int follows)
{
    for (struct mirror *mirror = mirrors; mirror < mirrors + mirror_count; mirror++)
        if (follows)
            forget_writes(mirror, &job->writes);
        else
            block_of(mirror)->bytes = 0;
    mirror_count = follows ? mirror_count : 0;
    while (slot_count > 0)
        slots[--slot_count].mirror = 0;
    is_crowded = 0;
    closed_slots = job->has_mirrors ? 0 : ~0U;
}

/* A mirror that has most of the room is replaced by one for both, since kernels that take turns
 * with an array often differ by a row or two. */
static struct mirror *find_mirror(struct range room)
{
    for (struct mirror *mirror = mirrors; mirror < mirrors + mirror_count; mirror++) {
        struct weft_block *block = block_of(mirror);
        struct range both = hull_of(mirror->room, room);
        if (!block->bytes || weft_block_is_in_use(block) || !adjoin(mirror->room, room))
            continue;
        if (length_of(both) == length_of(mirror->room))
            return mirror;
        if (2 * length_of(both) <= 3 * length_of(room)) {
            room = both;
            block->bytes = 0;
        }
    }
    /* A line at each end is for the idle lanes of vectors. */
    int index = weft_block_take(WEFT_MAX_TABLES, WEFT_MAX_MIRRORS, length_of(room) + 2 * LINE) -
                WEFT_MAX_TABLES;
    is_crowded |= index < 0;
    if (index < 0)
        return 0;
    mirror_count = index < mirror_count ? mirror_count : index + 1;
    mirrors[index] = (struct mirror){ .room = room };
    return &mirrors[index];
}

void weft_mirror_open(int slot, unsigned base, unsigned low, unsigned high, unsigned own_low,
                      unsigned own_high)
{
    struct range room = { round_down(low, LINE), round_up(high, LINE) };
    if (closed_slots >> slot & 1)
        return;
    closed_slots |= 1U << slot;
    struct mirror *mirror = length_of(room) - 1 < LARGEST_BYTES ? find_mirror(room) : 0;
    if (!mirror || mirror->misses >= MOST_MISSES)
        return;
    slots[slot] = (struct slot){ .mirror = mirror,
                                 .data = weft_block_use(block_of(mirror)) + LINE,
                                 .base = base,
                                 .own = { own_low, own_high } };
    slot_count = slot < slot_count ? slot_count : slot + 1;
}

int weft_mirror_is_open(int slot)
{
    return slots[slot].mirror != 0;
}

static unsigned char *place_of(const struct slot *slot, unsigned address)
{
    return slot->data + (address - slot->mirror->room.low);
}

static void get_range(struct slot *slot, unsigned low, unsigned high)
{
    if (low >= high)
        return;
    weft_get_rounded(place_of(slot, low), low, high - low, high - low, WEFT_MIRROR_TAG);
    slot->got_bytes += high - low;
}

static void get_around(struct slot *slot, unsigned low, unsigned high, struct range filled)
{
    if (!length_of(filled)) {
        get_range(slot, low, high);
        return;
    }
    get_range(slot, low, high < filled.low ? high : filled.low);
    get_range(slot, low > filled.high ? low : filled.high, high);
}

/* A gap between two windows lies inside their array, so it can be read. */
static void hold(struct slot *slot, struct range wanted, struct range filled)
{
    struct mirror *mirror = slot->mirror;
    if (!slot->shown_bytes && !adjoin(mirror->held, wanted))
        mirror->held = (struct range){ wanted.low, wanted.low };
    get_around(slot, wanted.low, mirror->held.low, filled);
    get_around(slot, mirror->held.high, wanted.high, filled);
    weft_measure_end();
    mirror->held = hull_of(mirror->held, wanted);
}

unsigned char *weft_mirror_show(int index, unsigned address, int bytes, unsigned floor,
                                unsigned ceiling, int is_filled)
{
    struct slot *slot = &slots[index];
    const struct mirror *mirror = slot->mirror;
    unsigned low = address + weft_clip(address, &bytes, floor, ceiling), high = low + bytes;
    if ((bytes == 0) | (low < mirror->room.low) | (high > mirror->room.high)) {
        weft_mirrors_abandon();
        return 0;
    }
    if ((low < mirror->held.low) | (high > mirror->held.high))
        hold(slot, (struct range){ round_down(low, QUADWORD), round_up(high, QUADWORD) },
             (struct range){ round_up(low, QUADWORD), is_filled ? round_down(high, QUADWORD) : 0 });
    slot->shown_bytes += bytes;
    slot->read_bytes += is_filled ? 0 : bytes;
    return place_of(slot, low) - (low - address);
}

int weft_mirror_defers(int index, unsigned address, int bytes)
{
    struct slot *slot = &slots[index];
    struct range written = { address, address + bytes };
    if (!slot->mirror || bytes <= 0)
        return 0;
    if (!length_of(slot->deferred))
        slot->deferred = written;
    if (!adjoin(slot->deferred, written))
        return 0;
    slot->deferred = hull_of(slot->deferred, written);
    return 1;
}

void weft_mirror_put(int index)
{
    struct slot *slot = &slots[index];
    struct range deferred = slot->deferred;
    if (!slot->mirror || !length_of(deferred))
        return;
    weft_put_exact(place_of(slot, deferred.low), deferred.low, length_of(deferred),
                   WEFT_MIRROR_TAG);
    weft_wait_tags(1U << WEFT_MIRROR_TAG);
    slot->deferred.high = 0;
}

/* Windows that lie in them stay right until their tiles end, and are then put at once. */
void weft_mirrors_abandon(void)
{
    closed_slots = ~0U;
    for (; slot_count > 0; slot_count--) {
        struct slot *slot = &slots[slot_count - 1];
        WEFT_DMA_SITE("spe_mirror.c", __LINE__, "write-back", "kept", -1, -1, -1);
        weft_mirror_put(slot_count - 1);
        slot->mirror = 0;
    }
}

static unsigned quadwords(unsigned bytes)
{
    return bytes / QUADWORD < WEFT_MOST_QUADWORDS ? bytes / QUADWORD : WEFT_MOST_QUADWORDS;
}

unsigned weft_mirrors_use(void)
{
    unsigned shown_bytes = 0, got_bytes = 0;
    for (const struct slot *slot = slots; slot < slots + slot_count; slot++)
        if (slot->mirror) {
            shown_bytes += slot->shown_bytes;
            got_bytes += slot->got_bytes;
        }
    return is_crowded ? WEFT_CROWDED : quadwords(shown_bytes) << 16 | quadwords(got_bytes);
}
