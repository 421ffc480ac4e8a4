#include "runtime/sim/tile/homes.h"

#include "runtime/sim/tile/tile.h"

#include <stdlib.h>
#include <string.h>

/* Each mode hashes what the next one does, and one more kind of memory. */
enum mode { MODE_ALL, MODE_ALL_BUT_STACK, MODE_STATIC, MODE_READ_ONLY, MODE_NONE, MODES };
static const char *const mode_names[MODES] = { "all", "allbutstack", "static", "ro", "none" };

enum {
    PAGE_LINES = TILE_PAGE_BYTES >> HOME_LINE_SHIFT,
    MAPPED_BYTES = 128 << 10, /* malloc maps new pages for such a block */
};

extern const char __data_start[], __bss_start[], _end[];

static enum mode mode;

/*
 * The board homes whole pages, but its malloc gives each thread pages of its own. With one heap,
 * homing by the line has the same effect. Entries are XORed with HOME_HASHED, the default.
 */
static uint8_t *homes;

/* Stacks are large and mostly untouched, so only pages that were ever cached are flushed. */
static bool was_cached[(UINT32_MAX >> HOME_LINE_SHIFT) / PAGE_LINES + 1];

void homes_note_cached(uint32_t line)
{
    was_cached[line / PAGE_LINES] = true;
}

void homes_set(uintptr_t address, size_t size_bytes, unsigned home)
{
    uint8_t entry = (uint8_t)(home ^ HOME_HASHED);
    uint32_t line = (uint32_t)(address >> HOME_LINE_SHIFT);
    uint32_t end =
        size_bytes ? (uint32_t)((address + size_bytes - 1) >> HOME_LINE_SHIFT) + 1 : line;
    while (line < end) {
        uint32_t stop = (uint32_t)min_u64(end, align_up(line + 1, PAGE_LINES));
        for (uint32_t at = line; was_cached[line / PAGE_LINES] && at < stop; at++)
            if (homes[at] != entry)
                tile_flush_line(at);
        memset(homes + line, entry, stop - line);
        line = stop;
    }
}

void homes_start(void)
{
    const char *name = getenv("LD_CACHE_HASH");
    mode = (enum mode)machine_setting_or("simulator.tile.mode", MODE_ALL_BUT_STACK);
    if (name)
        for (mode = 0; mode < MODES && strcmp(name, mode_names[mode]) != 0;)
            mode++;
    if (mode >= MODES)
        machine_fail("LD_CACHE_HASH is all, allbutstack, static, ro or none, not %s", name);
    homes = machine_alloc((UINT32_MAX >> HOME_LINE_SHIFT) + 1);
    uintptr_t first_local = mode == MODE_NONE ? 0 : (uintptr_t)__data_start;
    if (mode < MODE_READ_ONLY)
        return;
    /* The kernel allocates a zeroed page at its first fault, and homes it on the faulting tile. */
    uintptr_t first_zeroed = align_up((uintptr_t)__bss_start, TILE_PAGE_BYTES);
    homes_set(first_local, first_zeroed - first_local, 0);
    if (first_zeroed < (uintptr_t)_end)
        homes_set(first_zeroed, (uintptr_t)_end - first_zeroed, HOME_UNTOUCHED);
}

const char *homes_mode(void)
{
    return mode_names[mode];
}

void homes_place(uintptr_t address, size_t size_bytes, bool is_stack, const struct core *core)
{
    bool is_local = mode >= (is_stack ? MODE_ALL_BUT_STACK : MODE_STATIC);
    unsigned local =
        !is_stack && size_bytes >= MAPPED_BYTES ? HOME_UNTOUCHED : (unsigned)core->index;
    if (is_local || !is_stack)
        homes_set(address, size_bytes, is_local ? local : HOME_HASHED);
}

/* The chip's hash is not published. This one spreads any stride, and each tile's share over its
 * sets. */
unsigned homes_find(uint32_t line)
{
    unsigned home = homes[line] ^ HOME_HASHED;
    return home == HOME_HASHED ? (line * 0x9e3779b1u) >> 26 : home;
}

static __attribute__((noinline)) unsigned take_page(uint32_t line, unsigned tile)
{
    uint8_t *page = &homes[line - line % PAGE_LINES];
    for (unsigned i = 0; i < PAGE_LINES; i++)
        if (page[i] == (HOME_UNTOUCHED ^ HOME_HASHED))
            page[i] = (uint8_t)(tile ^ HOME_HASHED);
    return tile;
}

unsigned homes_touch(uint32_t line, unsigned tile)
{
    unsigned home = homes_find(line);
    return home == HOME_UNTOUCHED ? take_page(line, tile) : home;
}
