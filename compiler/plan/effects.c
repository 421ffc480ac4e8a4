#include "compiler/plan/effects.h"

#include "compiler/analysis/region.h"
#include "compiler/analysis/summary.h"

/* With more accesses than this, whole objects are compared. */
enum { MAX_PARTS = 32 };

/* Some bytes after a base, or with `base` NULL any part of the objects. */
struct part {
    const struct object_set *objects;
    bool is_write;
    struct expr *base;
    struct bounds bytes;
};

struct effects {
    GPtrArray *vars; /* that it uses */
    GHashTable *assigned;
    GArray *parts; /* the first two are the whole objects that it reads and writes */
    bool is_ordered, is_unbounded;
};

static void add_part(Effects *effects, struct part part)
{
    effects->is_unbounded |= pointsto_is_anywhere(part.objects);
    struct part *whole = &g_array_index(effects->parts, struct part, part.is_write);
    if (part.base && part.bytes.low && part.bytes.high)
        g_array_append_val(effects->parts, part);
    else
        whole->objects = objects_union(whole->objects, part.objects);
}

static bool calls_function(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_CALL;
}

Effects *effects_new(struct stmt *tree)
{
    g_autoptr(Region) region = region_new(tree);
    Effects *effects = g_new(Effects, 1);
    *effects = (Effects){ stmt_free_vars(tree), g_hash_table_ref(region->assigned),
                          g_array_new(false, true, sizeof(struct part)),
                          /* Any library call may set errno. */
                          .is_ordered = program_habits()->reads_errno &&
                                        stmt_any(tree, calls_function, NULL) };
    g_array_set_size(effects->parts, 2);
    g_array_index(effects->parts, struct part, 1).is_write = true;
    FOR_EACH(struct access, access, region->accesses) {
        struct part part = { pointsto_targets(access->address.base), .is_write = access->is_write };
        if (region->accesses->len <= MAX_PARTS &&
            region_is_invariant(region, access->address.base)) {
            part.base = access->address.base;
            part.bytes = region_footprint(region, access, NULL);
        }
        if (!access->is_own)
            add_part(effects, part);
    }
    FOR_EACH(struct stmt, call, region->calls) {
        struct summary summary = summary_of_call(call);
        add_part(effects, (struct part){ summary.reads, .is_write = false });
        add_part(effects, (struct part){ summary.writes, .is_write = true });
    }
    return effects;
}

void effects_free(void *data)
{
    Effects *effects = data;
    g_ptr_array_unref(effects->vars);
    g_hash_table_unref(effects->assigned);
    g_array_unref(effects->parts);
    g_free(effects);
}

/* Should a statement between two tasks change a variable of the bounds, both depend on that one. */
static bool parts_meet(const struct part *a, const struct part *b)
{
    if ((!a->is_write && !b->is_write) || !objects_overlap(a->objects, b->objects))
        return false;
    return !a->base || a->base != b->base ||
           (poly_range(poly_sub(b->bytes.low, a->bytes.high)).low <= 0 &&
            poly_range(poly_sub(a->bytes.low, b->bytes.high)).low <= 0);
}

static bool sets_variable_of(const Effects *writer, const Effects *other)
{
    FOR_EACH(struct var, var, other->vars)
        if (g_hash_table_contains(writer->assigned, var))
            return true;
    return false;
}

bool effects_conflict(const Effects *a, const Effects *b)
{
    if (a->is_unbounded || b->is_unbounded || (a->is_ordered && b->is_ordered) ||
        sets_variable_of(a, b) || sets_variable_of(b, a))
        return true;
    for (guint i = 0; i < a->parts->len; i++)
        for (guint j = 0; j < b->parts->len; j++)
            if (parts_meet(&g_array_index(a->parts, struct part, i),
                           &g_array_index(b->parts, struct part, j)))
                return true;
    return false;
}

bool effects_touch(const Effects *effects, const struct object_set *objects)
{
    for (guint i = 0; i < effects->parts->len; i++)
        if (pointsto_overlap(g_array_index(effects->parts, struct part, i).objects, objects))
            return true;
    return false;
}
