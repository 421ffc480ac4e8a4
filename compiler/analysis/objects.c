#include "compiler/analysis/objects.h"

#include <string.h>

struct object *object_new(void)
{
    static int next_id;
    struct object *object = NEW(struct object);
    object->id = ++next_id;
    return object;
}

static const struct object_set *set_new(bool unknown, bool inside, int count,
                                        struct object *const *members)
{
    if (!unknown && count == 0)
        return NULL;
    struct object_set *set = arena_alloc(sizeof *set + count * sizeof *members);
    set->unknown = unknown;
    set->inside = inside;
    set->count = count;
    memcpy(set->members, members, count * sizeof *members);
    return set;
}

const struct object_set *objects_unknown(void)
{
    static const struct object_set unknown = { .unknown = true, .inside = true };
    return &unknown;
}

const struct object_set *objects_single(struct object *object)
{
    return set_new(false, false, 1, &object);
}

const struct object_set *objects_inside(const struct object_set *set)
{
    if (!set || set->inside)
        return set;
    if (!set->moved)
        ((struct object_set *)set)->moved = set_new(set->unknown, true, set->count, set->members);
    return set->moved;
}

const struct object_set *objects_union(const struct object_set *a, const struct object_set *b)
{
    if (!a || !b || a == b)
        return a ? a : b;
    struct object **merged = g_newa(struct object *, a->count + b->count + 1);
    int count = 0, i = 0, j = 0;
    while (i < a->count || j < b->count) {
        int order = i == a->count ? 1 : j == b->count ? -1 : a->members[i]->id - b->members[j]->id;
        merged[count++] = order <= 0 ? a->members[i] : b->members[j];
        i += order <= 0;
        j += order >= 0;
    }
    bool unknown = a->unknown || b->unknown, inside = a->inside || b->inside;
    if (count == a->count && unknown == a->unknown && inside == a->inside)
        return a;
    if (count == b->count && unknown == b->unknown && inside == b->inside)
        return b;
    return set_new(unknown, inside, count, merged);
}

const struct object_set *objects_filter(const struct object_set *set,
                                        bool (*keep)(const struct object *, const void *),
                                        const void *data)
{
    if (!set)
        return NULL;
    struct object **kept = g_newa(struct object *, set->count + 1);
    int count = 0;
    for (int i = 0; i < set->count; i++)
        if (keep(set->members[i], data))
            kept[count++] = set->members[i];
    return count == set->count ? set : set_new(set->unknown, set->inside, count, kept);
}

static bool stands_for(const struct object *ancestor, const struct object *object)
{
    while (object && object != ancestor)
        object = object->parent;
    return object;
}

bool objects_include(const struct object_set *set, const struct object *object)
{
    if (set && set->unknown && object->escaped)
        return true;
    for (int i = 0; set && i < set->count; i++)
        if (stands_for(set->members[i], object) || stands_for(object, set->members[i]))
            return true;
    return false;
}

bool objects_overlap(const struct object_set *a, const struct object_set *b)
{
    if (!a || !b)
        return false;
    if (a->unknown && b->unknown)
        return true;
    for (int i = 0; i < a->count; i++)
        if (objects_include(b, a->members[i]))
            return true;
    for (int i = 0; a->unknown && i < b->count; i++)
        if (b->members[i]->escaped)
            return true;
    return false;
}

const struct object_set *objects_reachable(const struct object_set *set)
{
    for (const struct object_set *before = NULL; set != before;) {
        before = set;
        for (int i = 0; i < before->count; i++)
            set = objects_union(set, before->members[i]->contents);
    }
    return set;
}
