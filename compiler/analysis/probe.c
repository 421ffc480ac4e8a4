/* Iterations that each do the same to a part of an array, as an FFT does to a row, with subscripts
 * that no formula bounds. A probe runs one iteration's subscripts alone, to find their extremes. */
#include "compiler/analysis/iterations.h"
#include "compiler/analysis/slice.h"

enum { MAX_WEIGHT = 4000 };

struct probe {
    const struct region *region; /* of a copy of the loop, which the notes go into */
    struct poly *stride;         /* bytes from one value of the counter to the next */
    struct expr *least, *most;
};

static bool is_lazy(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->kind == EXPR_SELECT || expr->op == OP_LOGICAL_AND || expr->op == OP_LOGICAL_OR;
}

static struct expr *number(const struct poly *value)
{
    return poly_to_expr(value, type_int64());
}

/* An assumption that is linear in the counter holds throughout if it does at both ends. */
static struct expr *is_broken(const struct stmt *loop, const struct poly *assumption)
{
    struct poly *slope, *rest;
    if (!poly_split(assumption, expr_var(loop->var), &slope, &rest))
        return NULL;
    struct poly *first = poly_add(rest, poly_mul(slope, poly_from_expr(loop->lower, NULL)));
    struct poly *last =
        poly_add(rest, poly_mul(slope, poly_plus(poly_from_expr(loop->upper, NULL), -1)));
    return first && last
               ? expr_binary_int(OP_LT, expr_binary(OP_MIN, number(first), number(last)), 0)
               : NULL;
}

/* The statements that note how far an access reaches, or NULL. */
static struct stmt *note_of(struct probe *probe, const struct access *access)
{
    const struct stmt *loop = probe->region->tree;
    g_autoptr(GPtrArray) assumptions = g_ptr_array_new();
    struct address address =
        address_of_lvalue(region_expand(probe->region, access->lvalue), assumptions);
    struct poly *stride, *rest;
    if (!access->address.offset || !access->size || !access->scope ||
        access->stmt->kind == STMT_WHILE || address.base != access->address.base ||
        !poly_split(address.offset, expr_var(loop->var), &stride, &rest) || !stride->count ||
        poly_any_atom(stride, expr_varies_in, (void *)probe->region) ||
        (probe->stride && !poly_equal(stride, probe->stride)))
        return NULL;
    probe->stride = stride;
    struct expr *first = number(rest), *last = number(poly_plus(poly_add(rest, access->size), -1));
    if (!last || ((expr_reads_memory(last) || expr_may_trap(last)) &&
                  stmt_any_own(access->stmt, is_lazy, NULL)))
        return NULL;
    struct srcloc loc = access->stmt->loc;
    struct stmt *note = stmt_block(loc);
    block_append(note, stmt_assign(loc, probe->least, expr_binary(OP_MIN, probe->least, first)));
    block_append(note, stmt_assign(loc, probe->most, expr_binary(OP_MAX, probe->most, last)));
    FOR_EACH(struct poly, assumption, assumptions) {
        struct expr *breaks = is_broken(loop, assumption);
        if (!breaks)
            return NULL;
        block_append(note,
                     stmt_if(loc, breaks,
                             stmt_assign(loc, probe->most, expr_int(type_int64(), INT64_MAX / 2)),
                             NULL));
    }
    return note;
}

static bool add_notes(struct probe *probe, const struct array *array)
{
    g_autoptr(GHashTable) notes = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) stmts = g_ptr_array_new();
    FOR_EACH(struct access, access, probe->region->accesses) {
        if (access->address.base != array->base)
            continue;
        struct stmt *note = note_of(probe, access);
        if (!note)
            return false;
        if (!g_hash_table_contains(notes, access->stmt)) {
            g_hash_table_insert(notes, access->stmt, stmt_block(note->loc));
            g_ptr_array_add(stmts, access->stmt);
        }
        block_append(g_hash_table_lookup(notes, access->stmt), note);
    }
    FOR_EACH(struct stmt, stmt, stmts) {
        if (stmt->kind == STMT_DECLARE)
            return false;
        struct stmt *moved = stmt_detach(stmt);
        block_append(stmt, g_hash_table_lookup(notes, stmt));
        block_append(stmt, moved);
    }
    return stmts->len > 0;
}

bool iterations_probe(GPtrArray *check, const struct region *region, const struct array *array)
{
    const struct stmt *given = region->tree;
    if (array->is_table || region->calls->len || !region_is_invariant(region, array->base) ||
        !stmt_contains_loop(given->body) || stmt_weight(given->body) > MAX_WEIGHT ||
        !region_is_invariant(region, given->lower) || !region_is_invariant(region, given->upper))
        return false;
    struct stmt *loop = stmt_clone(given), *code = stmt_block(given->loc);
    g_autoptr(Region) copied = region_new(loop);
    struct probe probe = { copied, NULL,
                           block_let(code, "least", expr_int(type_int64(), INT64_MAX / 4)),
                           block_let(code, "most", expr_int(type_int64(), INT64_MIN / 4)) };
    if (!add_notes(&probe, array))
        return false;
    g_autoptr(Region) noted = region_new(loop);
    g_autoptr(Slice) slice = slice_new(noted);
    g_hash_table_add(slice->vars, probe.least->var);
    g_hash_table_add(slice->vars, probe.most->var);
    if (!slice_complete(slice, loop->body) || g_hash_table_contains(slice->vars, loop->var))
        return false;
    struct stmt *run = slice_copy(slice, loop->body);
    g_autoptr(GPtrArray) vars = stmt_free_vars(run);
    FOR_EACH(struct var, var, vars)
        if (g_hash_table_contains(region->assigned, var))
            return false;
    block_append(code,
                 stmt_if(code->loc, expr_binary(OP_LT, given->lower, given->upper), run, NULL));

    /* Two iterations stand for all: if neighbours do not meet, none do. */
    struct spans *spans = NEW(struct spans);
    struct expr *trip = expr_var(var_new("trip", type_int64()));
    struct poly *start = poly_mul(probe.stride, poly_add(poly_from_expr(given->lower, NULL),
                                                         poly_scale(poly_atom(trip), given->step)));
    if (!start)
        return false;
    struct expr *origin = address_plus(array->base, start);
    *spans = (struct spans){
        trip->var,
        expr_int(type_int64(), 0),
        expr_binary_int(OP_MUL,
                        expr_cast(type_int64(), expr_binary(OP_LE, probe.least, probe.most)), 2),
        expr_binary(OP_ADD, origin, probe.least),
        expr_binary(OP_ADD, origin, probe.most),
        .step = 1,
        .owner = trip,
        .is_write = true,
        .probe = code
    };
    g_ptr_array_add(check, spans);
    return true;
}
