/* A small array of which every iteration sets the same few elements, and then reads all:
 *     for (...) { sources[NO] = ...; solve(sources); }
 * The loop gets a copy, which is scratch because each iteration first fills it from the array. */
#include "compiler/analysis/arrays.h"
#include "compiler/plan/copies.h"
#include "compiler/plan/strategies.h"

enum { MOST_BYTES = 2048, LEAST_CYCLES_FOR_EACH_BYTE = 2 };

static bool runs_alike(const struct region *region, const struct scope *scope)
{
    return !scope ||
           (region_is_invariant(region, scope->stmt->lower) &&
            region_is_invariant(region, scope->stmt->upper) && runs_alike(region, scope->outer));
}

static bool is_within(const struct scope *scope, const struct scope *outer)
{
    return scope && (scope == outer || is_within(scope->outer, outer));
}

/* The stores come first, side by side, and go to constant places. */
static bool is_overwritten_in_part(const struct region *region, const struct array *array)
{
    const struct access *first = array->accesses->pdata[0];
    const struct var *var = first->address.object;
    bool has_read = false;
    if (!var || var->type->kind != TYPE_ARRAY || !type_is_scalar(var->type->element) ||
        var->type->size <= 0 || var->type->size > MOST_BYTES || !first->is_write || !first->scope)
        return false;
    FOR_EACH(struct access, access, array->accesses) {
        has_read |= !access->is_write;
        if (!is_within(access->scope, first->scope) ||
            (access->is_write && (has_read || !access->certain || access->scope != first->scope ||
                                  access->stmt->kind != STMT_ASSIGN ||
                                  !poly_is_constant(access->address.offset, NULL))))
            return false;
    }
    return has_read && runs_alike(region, first->scope);
}

static struct stmt *copy_element(struct srcloc loc, struct var *to, struct var *from,
                                 struct expr *at)
{
    return stmt_assign(loc, expr_index(expr_var(to), at), expr_index(expr_var(from), at));
}

static struct stmt *copy_array(struct srcloc loc, struct var *to, struct var *from)
{
    struct expr *at = expr_var(var_new("at", type_index()));
    return stmt_for(loc, at->var, expr_int(at->type, 0), expr_int(at->type, to->type->count), 1,
                    copy_element(loc, to, from, at));
}

/* The other elements may be another task's or thread's to change. */
static void copy_stores_back(struct stmt *block, const struct array *array, struct var *to,
                             struct var *from)
{
    int64_t each = to->type->element->size;
    FOR_EACH(struct access, access, array->accesses) {
        if (!access->is_write)
            continue;
        int64_t first = poly_constant_part(access->address.offset);
        int64_t end = MIN(first + access->lvalue->type->size, to->type->size);
        for (int64_t at = MAX(first, 0) / each; at * each < end; at++)
            block_append(block, copy_element(block->loc, to, from, expr_int(type_index(), at)));
    }
}

static bool is_alone(const struct array *array, const GPtrArray *arrays)
{
    FOR_EACH(struct array, other, arrays)
        if (other != array && arrays_may_overlap(array, other))
            return false;
    return true;
}

/* Trip counts that are known on entry decide whether an iteration is worth its copies. */
static struct guard *guard_of_work(const struct plan *plan, const struct region *region,
                                   int64_t bytes)
{
    struct guard *guard = guard_new();
    struct estimate each = cost_estimate(region->tree->body);
    if (!plan->options->force && each.varying && !each.is_guess &&
        region_is_invariant(region, each.varying))
        guard_require(guard,
                      expr_binary(OP_GE, estimate_expr(each),
                                  cost_constant(LEAST_CYCLES_FOR_EACH_BYTE * (double)bytes)));
    return guard;
}

bool plan_refilled(struct plan *plan, struct stmt *place)
{
    g_autoptr(Region) region = region_new(place);
    g_autoptr(GPtrArray) arrays = arrays_of(region);
    struct stmt *code = stmt_block(place->loc), *after = stmt_block(place->loc), *loop = NULL;
    int64_t bytes = 0;
    FOR_EACH(struct array, array, arrays) {
        if (region->calls->len || !is_overwritten_in_part(region, array) ||
            !is_alone(array, arrays))
            continue;
        struct var *var = ((struct access *)array->accesses->pdata[0])->address.object;
        if (cost_of_stmt(place->body) < LEAST_CYCLES_FOR_EACH_BYTE * (double)var->type->size)
            continue;
        bytes += var->type->size;
        struct var *scratch = private_copy(var);
        loop = loop ? loop : stmt_clone(place);
        stmt_substitute(loop, var, expr_var(scratch));
        block_append(code, stmt_declare(place->loc, scratch));
        block_append(code, copy_array(place->loc, scratch, var));
        block_insert(loop->body, 0, copy_array(place->loc, scratch, var));
        copy_stores_back(after, array, var, scratch);
    }
    struct independence *independence = loop ? dependence_test(loop) : NULL;
    if (!independence || !independence->holds || !plan_threads(plan, loop, independence, false))
        return false;
    block_append(code, loop);
    block_append(code, after);
    struct guard *guard = guard_of_work(plan, region, bytes);
    struct stmt *plain = stmt_detach(place);
    block_append(place, guard_wrap(guard, code, plain));
    return true;
}
