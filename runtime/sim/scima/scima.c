/*
 * SCIMA's on-chip memory. Its ways are a write-back cache that reads and writes fill, until they
 * are locked as SCM. A transfer moves its data when it is issued: the order that each page keeps
 * makes that the same as moving it later, so only the core's waits are left to model.
 */
#include "runtime/sim/caches.h"
#include "runtime/sim/objects.h"
#include "runtime/sim/run.h"
#include "runtime/sim/scima/bus.h"

#include <string.h>

#pragma GCC visibility push(default)
#include "runtime/sim/sdk/scima/scima.h"
#pragma GCC visibility pop

enum { MAX_CHIP_BYTES = 1 << 20, MIN_PAGE_BYTES = 512, MAX_PAGE_BYTES = DMA_EXACT_BYTES };

/* Of the SCM, at one call of the model. Buffers that share sets would take more from each other. */
enum { SHOWN_LINES = 8 };

struct page {
    uint64_t awaited[2]; /* the tickets that a read, and a write, must wait for */
    bool is_shown;       /* the inline check may let accesses to it pass */
};

static struct {
    unsigned line_shift;
    uint32_t sets, way_bytes, page_bytes;
    int ways;
} config;

static _Alignas(MAX_PAGE_BYTES) unsigned char scm[MAX_CHIP_BYTES];
static struct page pages[MAX_CHIP_BYTES / MIN_PAGE_BYTES];
static uint32_t scm_bytes;
static int most_locked;

static struct tags tags;               /* of the ways that are cache */
static uint8_t dirty[SIM_MAX_L1_SETS]; /* a bit for each way */
static struct core_cache *cache;

static struct {
    const char *text;
    unsigned line;
} label;

static void add_cores(void)
{
    cache = caches_new(NULL);
    tags = cache->l1;
    config.line_shift = (unsigned)__builtin_ctzll(machine_setting("simulator.cache.line_bytes"));
    config.sets = tags.set_mask + 1;
    config.ways = (int)tags.ways;
    config.way_bytes = config.sets << config.line_shift;
    config.page_bytes = (uint32_t)machine_setting("simulator.scima.page_bytes");
    if (!tags_are_narrow(&tags) || (uint64_t)config.way_bytes * tags.ways > MAX_CHIP_BYTES ||
        config.page_bytes < MIN_PAGE_BYTES || config.page_bytes > MAX_PAGE_BYTES ||
        config.way_bytes % config.page_bytes || config.page_bytes >> config.line_shift == 0)
        machine_fail("the SCIMA model has at most %d ways and %d bytes, and ways of whole pages of "
                     "%d to %d bytes",
                     TAGS_NARROW_WAYS, MAX_CHIP_BYTES, MIN_PAGE_BYTES, MAX_PAGE_BYTES);
    engine_add_core("cpu", cache)->moves_data = true;
    bus_start();
}

static void show(uint32_t line, bool is_writable)
{
    cache->front[line & tags.set_mask] = line;
    cache->front[config.sets + (line & tags.set_mask)] = is_writable ? line : 0;
}

static void hide(uint32_t line)
{
    if (cache->front[line & tags.set_mask] == line)
        cache->front[line & tags.set_mask] = cache->front[config.sets + (line & tags.set_mask)] = 0;
}

static void clean(uint32_t set, int way)
{
    if (dirty[set] >> way & 1)
        bus_write_back_line();
    dirty[set] &= (uint8_t)~(1u << way);
}

static void count_miss(struct sim_misses *misses, bool is_write, uint32_t stall_cycles)
{
    misses->counts[is_write][MISS_MEMORY]++;
    misses->variable_stall_cycles += stall_cycles;
}

static uint32_t access_scm(uint32_t offset, bool is_write, struct sim_line *place)
{
    if (offset >= scm_bytes)
        run_fault(place, "byte %u of the SCM is used, but only %u are locked", offset, scm_bytes);
    struct page *page = &pages[offset >> __builtin_ctz(config.page_bytes)];
    uint32_t stall_cycles = bus_wait_for(page->awaited[is_write]);
    place->misses.variable_stall_cycles += stall_cycles;
    page->awaited[false] = page->awaited[is_write] = 0;
    page->is_shown = true;
    uint32_t line = (uint32_t)((uintptr_t)(scm + offset) >> config.line_shift);
    uint32_t last = line | ((config.page_bytes >> config.line_shift) - 1);
    for (last = last - line < SHOWN_LINES ? last : line + SHOWN_LINES - 1; line <= last; line++)
        show(line, !page->awaited[true]);
    return stall_cycles;
}

static IN_REGISTERS uint32_t access_line(uintptr_t address, bool is_write, struct sim_line *place)
{
    if (address - (uintptr_t)scm < sizeof scm)
        return access_scm((uint32_t)(address - (uintptr_t)scm), is_write, place);
    uint32_t line = (uint32_t)(address >> config.line_shift), set = line & tags.set_mask;
    uint32_t stall_cycles = 0;
    int way = tags_find(&tags, line);
    if (way >= 0) {
        tags_renew(&tags, line, (unsigned)way);
    } else {
        way = (int)tags_oldest_way(&tags, line);
        tags_fill(&tags, line);
        stall_cycles = bus_fill_line();
        clean(set, way);
        count_miss(&place->misses, is_write, stall_cycles);
        if (!place->excluded)
            count_miss(&objects_find(address)->misses, is_write, stall_cycles);
    }
    dirty[set] |= (uint8_t)(is_write << way);
    show(line, dirty[set] >> way & 1);
    return stall_cycles;
}

static void stall_caller(uint32_t cycles)
{
    run_known_line(weftsim_line)->misses.variable_stall_cycles += cycles;
    engine.deadline += cycles;
}

unsigned scima_page_bytes(void)
{
    return config.page_bytes;
}

unsigned scima_way_bytes(void)
{
    return config.way_bytes;
}

int scima_most_ways(void)
{
    return config.ways - 1;
}

void *scima_scm(void)
{
    return scm;
}

void scima_lock_ways(int ways)
{
    if (ways < 0 || ways >= config.ways)
        run_fault(weftsim_line, "%d ways cannot be locked; 0 to %d can", ways, config.ways - 1);
    int cache_ways = config.ways - ways;
    if (cache_ways == (int)tags.ways)
        return;
    if (cache_ways > (int)tags.ways)
        stall_caller(bus_wait_for(bus_last_ticket()));
    for (uint32_t set = 0; set < config.sets; set++)
        for (int way = cache_ways; way < (int)tags.ways; way++)
            clean(set, way);
    tags_resize(&tags, (uint32_t)cache_ways);
    memset(cache->front, 0, 2 * config.sets * sizeof *cache->front);
    scm_bytes = (uint32_t)ways * config.way_bytes;
    most_locked = ways > most_locked ? ways : most_locked;
}

/* Memory must have what the cache has written, and the cache must lose what memory is given. */
static void snoop(uintptr_t address, uint32_t size_bytes, bool is_store)
{
    uint32_t last = (uint32_t)((address + size_bytes - 1) >> config.line_shift);
    for (uint32_t line = (uint32_t)(address >> config.line_shift); line <= last; line++) {
        int way = tags_find(&tags, line);
        if (way < 0)
            continue;
        clean(line & tags.set_mask, way);
        hide(line);
        if (is_store)
            tags_drop(&tags, line);
    }
}

static void hold_pages(uint32_t offset, uint32_t size_bytes, bool is_store, uint64_t ticket)
{
    uint32_t lines = config.page_bytes >> config.line_shift;
    for (uint32_t at = offset / config.page_bytes;
         at <= (offset + size_bytes - 1) / config.page_bytes; at++) {
        struct page *page = &pages[at];
        page->awaited[true] = page->awaited[is_store] = ticket;
        uint32_t first = (uint32_t)((uintptr_t)scm >> config.line_shift) + at * lines;
        for (uint32_t line = first; page->is_shown && line < first + lines; line++)
            hide(line);
        page->is_shown = false;
    }
}

static void check_transfer(uintptr_t offset, uintptr_t address, uint32_t size_bytes,
                           uint32_t block_bytes, bool is_store)
{
    const char *name = is_store ? "page-store" : "page-load";
    if (size_bytes > config.page_bytes)
        run_fault(weftsim_line, "a %s of %u bytes is larger than a page of %u", name, size_bytes,
                  config.page_bytes);
    if (block_bytes == 0 || size_bytes % block_bytes)
        run_fault(weftsim_line, "a %s of %u bytes is not whole blocks of %u", name, size_bytes,
                  block_bytes);
    if (offset > scm_bytes || size_bytes > scm_bytes - offset)
        run_fault(weftsim_line, "a %s's buffer is not within the %u bytes of SCM that are locked",
                  name, scm_bytes);
    if (address - (uintptr_t)scm < sizeof scm)
        run_fault(weftsim_line, "a %s has both its ends in the SCM", name);
}

static void move_page(uintptr_t local, uintptr_t address, uint32_t size_bytes, uint32_t block_bytes,
                      int stride_bytes, bool is_store)
{
    if (size_bytes == 0)
        return;
    block_bytes = stride_bytes ? block_bytes : size_bytes;
    uintptr_t offset = local - (uintptr_t)scm;
    check_transfer(offset, address, size_bytes, block_bytes, is_store);
    stall_caller(bus_wait_for_room());
    uintptr_t block = address;
    for (uint32_t done = 0; done < size_bytes; done += block_bytes) {
        snoop(block, block_bytes, is_store);
        if (is_store)
            memcpy((void *)block, scm + offset + done, block_bytes);
        else
            memcpy(scm + offset + done, (const void *)block, block_bytes);
        block += (uintptr_t)stride_bytes;
    }
    struct dma_site *site =
        label.text ? transfers_labelled_site(label.text, label.line, is_store)
                   : transfers_site_at(run_known_line(weftsim_line), address, is_store);
    struct transfer transfer = {
        .address = address, .size_bytes = size_bytes, .useful_bytes = size_bytes, .is_put = is_store
    };
    hold_pages((uint32_t)offset, size_bytes, is_store,
               bus_issue(site, transfer, size_bytes / block_bytes));
}

void scima_page_load(const void *source, void *local, unsigned bytes, unsigned block_bytes,
                     int stride_bytes)
{
    move_page((uintptr_t)local, (uintptr_t)source, bytes, block_bytes, stride_bytes, false);
}

void scima_page_store(const void *local, void *destination, unsigned bytes, unsigned block_bytes,
                      int stride_bytes)
{
    move_page((uintptr_t)local, (uintptr_t)destination, bytes, block_bytes, stride_bytes, true);
}

void scima_fault(const char *file, int line, const char *message)
{
    run_fault(&(struct sim_line){ .file = file, .number = (uintptr_t)line }, "%s", message);
}

void sim_label_pages(const char *text, unsigned line)
{
    label.text = text;
    label.line = line;
}

static void describe_core(struct output *profile, const struct core *core)
{
    (void)core;
    bus_describe_stalls(profile);
}

static void describe(struct output *profile)
{
    json_count(profile, "scm_ways", (uint64_t)most_locked);
    bus_describe_traffic(profile);
}

SIM_EXPORT const struct model weftsim_model_scima = {
    .add_cores = add_cores,
    .access = access_line,
    .finish = bus_retire,
    .describe_core = describe_core,
    .describe = describe,
};
