/* A load that misses stalls its core, while prefetches overlap one another. Two kinds of code are
 * sure to miss: a piece whose own block is larger than the cache, and an overlapped consumer, which
 * reads what other tiles wrote. A loop there that sweeps a small, new part of an array asks for all
 * of it first; a long innermost loop is cut into such parts. */
#include "compiler/analysis/pointsto.h"
#include "compiler/homing/uses.h"
#include "compiler/plan/cost.h"

enum { LEAST_BYTES = 256, STRIP_BYTES = 4096 };

struct prefetching {
    const struct target *target;
    bool misses;
    const struct var *counter; /* of the loop around */
};

struct part {
    struct expr *base;
    struct poly *low;
    int64_t bytes;
    double used_bytes; /* by all the accesses, however often each byte */
};

/* A store does not wait for its line. */
static bool is_wanted(const struct prefetching *state, const struct region *region,
                      const struct access *access)
{
    return !access->is_write && access->address.offset && access->stmt->kind != STMT_CALL &&
           region_is_invariant(region, access->address.base) &&
           !(access->address.object &&
             access->address.object->type->size < state->target->l1_bytes);
}

/* Joins it to a part that it overlaps or nearly touches. */
static void add_part(GArray *parts, struct part added)
{
    for (guint i = 0; i < parts->len; i++) {
        struct part *part = &g_array_index(parts, struct part, i);
        int64_t distance;
        if (part->base != added.base ||
            !poly_is_constant(poly_sub(added.low, part->low), &distance) ||
            distance > part->bytes + LEAST_BYTES || -distance > added.bytes + LEAST_BYTES)
            continue;
        part->bytes = MAX(part->bytes, distance + added.bytes) - MIN(distance, 0);
        part->low = distance < 0 ? added.low : part->low;
        part->used_bytes += added.used_bytes;
        return;
    }
    g_array_append_val(parts, added);
}

static struct stmt *prefetch(struct srcloc loc, struct expr *base, const struct poly *low,
                             struct expr *bytes)
{
    struct expr *start = expr_advance_bytes(base, poly_to_expr(low, type_index()));
    return stmt_evaluate(loc, NULL, PRIMITIVE(type_void(), "weft_prefetch", start, bytes));
}

/* False if the loop sweeps too much for that. */
static bool prefetch_whole(const struct prefetching *state, const struct region *region,
                           struct stmt *place)
{
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(struct part));
    FOR_EACH(struct access, access, region->accesses) {
        if (!is_wanted(state, region, access))
            continue;
        g_autoptr(GPtrArray) hopes = g_ptr_array_new();
        struct bounds bytes = region_footprint(region, access, hopes);
        int64_t span;
        if (!poly_is_constant(poly_sub(bytes.high, bytes.low), &span) ||
            span >= state->target->l2_bytes / 4)
            return false;
        add_part(parts,
                 (struct part){ access->address.base, bytes.low, span + 1,
                                scope_runs(access->scope) * (double)access->lvalue->type->size });
    }
    struct stmt *loop = stmt_detach(place);
    for (guint i = 0; i < parts->len; i++) {
        const struct part *part = &g_array_index(parts, struct part, i);
        if (part->bytes >= LEAST_BYTES && 2 * part->used_bytes >= (double)part->bytes &&
            state->counter && poly_mentions(part->low, state->counter))
            block_append(place, prefetch(loop->loc, part->base, part->low,
                                         expr_int(type_index(), part->bytes)));
    }
    block_append(place, loop);
    return true;
}

static void prefetch_strips(const struct prefetching *state, const struct region *region,
                            struct stmt *place)
{
    struct poly *factor, *rest;
    int64_t stride = 0;
    const struct access *swept = NULL;
    FOR_EACH(struct access, access, region->accesses)
        if (!swept && is_wanted(state, region, access) &&
            poly_split(access->address.offset, expr_var(place->var), &factor, &rest) &&
            poly_is_constant(factor, &stride) && stride > 0 &&
            stride <= state->target->line_bytes &&
            region_is_invariant(region, poly_to_expr(rest, type_int64())))
            swept = access;
    if (!swept || place->step != 1 || place->var->type->size > 4 || stmt_jumps_out(place->body))
        return;
    struct stmt *loop = stmt_detach(place), *strip = stmt_block(loop->loc);
    struct expr *first = expr_var(var_new("strip", type_int64()));
    struct expr *upper = expr_cast(type_int64(), loop->upper);
    int64_t length = STRIP_BYTES / stride;
    struct expr *end = block_let(
        strip, "strip_end", expr_binary(OP_MIN, expr_binary_int(OP_ADD, first, length), upper));
    struct expr *count = expr_cast(type_index(), expr_binary(OP_SUB, end, first));
    block_append(strip, prefetch(loop->loc, swept->address.base,
                                 poly_add(rest, poly_scale(poly_atom(first), stride)),
                                 expr_binary_int(OP_MUL, count, stride)));
    block_append(strip, loop);
    block_append(place, stmt_for(loop->loc, first->var, expr_cast(type_int64(), loop->lower), upper,
                                 length, strip));
    loop->lower = expr_cast_exact(loop->var->type, first);
    loop->upper = expr_cast_exact(loop->var->type, end);
}

static bool allocates(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt_allocates(stmt);
}

static bool is_overlapped(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_FOR && stmt->origin &&
           g_ptr_array_find_with_equal_func(stmt->origin->transforms, "overlap", g_str_equal, NULL);
}

static void visit(struct prefetching state, struct stmt *stmt)
{
    if (stmt->kind == STMT_FOR) {
        state.misses |= is_overlapped(stmt, NULL);
        if (state.misses) {
            g_autoptr(Region) region = region_new(stmt);
            if (!stmt_any(stmt, allocates, NULL) && prefetch_whole(&state, region, stmt))
                return;
            if (!stmt_contains_loop(stmt->body)) {
                prefetch_strips(&state, region, stmt);
                return;
            }
        }
        state.counter = stmt->var;
    }
    FOR_EACH_STMT(child, stmt)
        visit(state, child);
}

static bool takes_large_block(struct stmt *stmt, void *target)
{
    return allocates(stmt, NULL) && stmt->arguments->len == 1 &&
           type_is_integer(((struct expr *)stmt->arguments->pdata[0])->type) &&
           likely_value(stmt->arguments->pdata[0], LIKELY_SIZE) >
               (double)((const struct target *)target)->l2_bytes;
}

void prefetch_plan(const struct target *target, const struct sharing *sharing)
{
    struct stmt *body = sharing->parallel->body;
    bool overflows_cache = stmt_any(body, takes_large_block, (void *)target);
    visit((struct prefetching){ .target = target, .misses = overflows_cache }, body);
    /* Threads in step would all wait for memory at the same time. The late ones cost nothing, since
     * the consumer comes to their last pieces later still. */
    if (overflows_cache && stmt_any(body, is_overlapped, NULL))
        block_append(
            sharing->before,
            stmt_evaluate(body->loc, NULL, expr_primitive(type_void(), "weft_stagger", 0, NULL)));
}
