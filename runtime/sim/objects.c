#include "runtime/sim/objects.h"

#include <stdlib.h>
#include <string.h>

enum {
    REGION_SHIFT = 24,
    REGION_PAGES = (1 << REGION_SHIFT) / PAGE_BYTES,
    WORD_BYTES = 4,
    PAGE_WORDS = PAGE_BYTES / WORD_BYTES,
    MIXED = MAX_OBJECTS,
};

/* A page has one owner until a second object moves in; then each of its words has one. */
struct region {
    uint16_t owners[REGION_PAGES];
    uint16_t *word_owners[REGION_PAGES];
};

struct object objects[MAX_OBJECTS];
unsigned object_count;

static struct region *regions[ARENA_END >> REGION_SHIFT];

static void fill(uint16_t *owners, size_t count, unsigned object)
{
    for (size_t i = 0; i < count; i++)
        owners[i] = (uint16_t)object;
}

static void assign_within_page(uintptr_t address, size_t size_bytes, unsigned object)
{
    struct region **region = &regions[address >> REGION_SHIFT];
    if (!*region)
        *region = machine_alloc(sizeof **region);
    size_t page = address / PAGE_BYTES % REGION_PAGES;
    uint16_t *owner = &(*region)->owners[page], **words = &(*region)->word_owners[page];
    if (size_bytes == PAGE_BYTES || *owner == object ||
        (*owner == OBJECT_OTHER && address >= ARENA_HEAP)) {
        *owner = (uint16_t)object;
        return;
    }
    if (!*words)
        *words = machine_alloc(PAGE_WORDS * sizeof **words);
    if (*owner != MIXED)
        fill(*words, PAGE_WORDS, *owner);
    *owner = MIXED;
    size_t first = address % PAGE_BYTES / WORD_BYTES;
    size_t last = (address + size_bytes - 1) % PAGE_BYTES / WORD_BYTES;
    fill(*words + first, last - first + 1, object);
}

void objects_assign(uintptr_t address, size_t size_bytes, unsigned object)
{
    while (size_bytes > 0 && address < ARENA_END) {
        size_t part = (size_t)min_u64(size_bytes, PAGE_BYTES - address % PAGE_BYTES);
        assign_within_page(address, part, object);
        address += part;
        size_bytes -= part;
    }
}

struct object *objects_find(uintptr_t address)
{
    const struct region *region = address < ARENA_END ? regions[address >> REGION_SHIFT] : NULL;
    if (!region)
        return &objects[OBJECT_OTHER];
    size_t page = address / PAGE_BYTES % REGION_PAGES;
    unsigned owner = region->owners[page];
    if (owner == MIXED)
        owner = region->word_owners[page][address % PAGE_BYTES / WORD_BYTES];
    return &objects[owner];
}

bool objects_is_whole(uintptr_t address, size_t size_bytes)
{
    const struct region *region = address < ARENA_END ? regions[address >> REGION_SHIFT] : NULL;
    size_t page = address / PAGE_BYTES % REGION_PAGES;
    if (!region || region->owners[page] != MIXED)
        return true;
    const uint16_t *words =
        &region->word_owners[page][(address & -size_bytes) % PAGE_BYTES / WORD_BYTES];
    unsigned differences = 0;
    for (size_t i = 0; i < size_bytes / WORD_BYTES; i++)
        differences |= words[i] ^ words[0];
    return !differences;
}

static unsigned add_object(struct object object)
{
    if (object_count == MAX_OBJECTS)
        return OBJECT_OTHER;
    objects[object_count] = object;
    return object_count++;
}

void objects_add_block(uintptr_t address, size_t size_bytes, const char *function,
                       struct sim_line *line)
{
    /* An inlined wrapper of malloc would lump all blocks together; its callers tell them apart. */
    while (line->inlined_at && strstr(line->function, "alloc"))
        line = line->inlined_at;
    if (!line->object)
        line->object = add_object((struct object){
            .name = function, .kind = "heap", .file = line->file, .line = (unsigned)line->number });
    struct object *object = &objects[line->object];
    object->size_bytes = max_u64(object->size_bytes, size_bytes);
    objects_assign(address, size_bytes, (unsigned)line->object);
}

void objects_start(void)
{
    add_object((struct object){ .name = "(other)", .kind = "other", .file = "" });
    add_object((struct object){ .name = "(stacks)", .kind = "stack", .file = "" });
    FOR_EACH_MODULE(module) {
        for (uintptr_t i = 0; i < module->global_count; i++) {
            const struct sim_global *global = &module->globals[i];
            unsigned object = add_object((struct object){ .name = global->name,
                                                          .kind = "static",
                                                          .file = global->file,
                                                          .line = (unsigned)global->line,
                                                          .size_bytes = global->size_bytes });
            objects_assign((uintptr_t)global->address, global->size_bytes, object);
        }
    }
}
