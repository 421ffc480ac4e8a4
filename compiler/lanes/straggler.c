/* A rare branch, or the end of a loop that a few lanes run much longer than the rest, would pay for
 * whole vectors to serve a lane or two. Below the point where that loses, those lanes run the
 * scalar code one after another. */
#include "compiler/lanes/gang.h"
#include "compiler/lanes/price.h"

enum { MAX_COPIED_WEIGHT = 1500, FEWEST_STRAGGLERS = 2 };

static bool is_assigned_by(struct stmt *stmt, void *lvalue)
{
    return stmt->target == lvalue;
}

/* Whether scalar code could not find the value where the source says it is. */
static bool is_out_of_reach(struct expr *expr, void *data)
{
    const struct gang *gang = data;
    const struct staged_row *staged = g_hash_table_lookup(gang->staged, expr);
    for (int i = 0; staged && i < staged->row->length; i++)
        if (staged->row->written[i])
            return true;
    return g_hash_table_contains(gang->kept, expr) &&
           stmt_any(gang->nest->body, is_assigned_by, expr);
}

static bool is_ordered(struct stmt *stmt, void *nest)
{
    return nest_is_ordered(nest, stmt);
}

static bool can_run_alone(struct gang *gang, struct stmt *source)
{
    g_autoptr(GPtrArray) vars = stmt_free_vars(source);
    FOR_EACH(struct var, var, vars) {
        const struct local *local = g_hash_table_lookup(gang->nest->locals, var);
        if (local && (!local->home ||
                      (!var_is_register(var) && (local->varying || stmt_assigns(source, var)))))
            return false;
    }
    return !stmt_jumps_out(source) && stmt_weight(source) <= MAX_COPIED_WEIGHT &&
           !stmt_any(source, is_ordered, gang->nest) &&
           !stmt_any_expr(source, is_out_of_reach, gang);
}

/* The extreme of one lane's bound is that bound. */
static struct expr *without_extremes(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->kind == EXPR_PRIMITIVE ? expr->operands[0] : NULL;
}

static void run_alone(struct gang *gang, struct stmt *scalar, struct expr *mask)
{
    struct expr *lane = expr_var(var_new("lane", type_int()));
    struct stmt *one = stmt_block(gang->loc), *saves = stmt_block(gang->loc);
    struct stmt *reloads = stmt_block(gang->loc);
    g_autoptr(GPtrArray) vars = stmt_free_vars(scalar);
    FOR_EACH(struct var, var, vars) {
        bool is_assigned = var_is_register(var) && stmt_assigns(scalar, var);
        struct expr *value = expr_var(var), *wide = g_hash_table_lookup(gang->wide, var);
        if (nest_varies(gang->nest, value))
            value = expr_index(gang_spill(gang, var->name, wide ? wide : gang_value(gang, value)),
                               lane);
        else if (!is_assigned)
            continue;
        struct expr *own = block_let(one, var->name, expr_cast(var->type, value));
        stmt_substitute(scalar, var, own);
        if (is_assigned && wide) {
            block_append(saves, stmt_assign(gang->loc, value, own));
            block_append(reloads,
                         stmt_assign(gang->loc, wide,
                                     vector_load(wide->type, expr_address(value->operands[0]))));
        }
    }
    block_append(one, scalar);
    block_append(one, saves);
    gang_each_lane(gang, lane->var, mask, 0, one);
    gang_emit(gang, reloads);
}

void stragglers_handle(struct gang *gang, struct stmt *source, struct stmt *copy, struct expr *mask)
{
    if (!stmt_contains_loop(source) || !can_run_alone(gang, source))
        return;
    struct stmt *scalar = stmt_clone(source);
    stmt_map(scalar, without_extremes, NULL);
    double ratio = price_code(gang->target, copy, gang->trips, NULL) /
                   price_code(gang->target, scalar, NULL, NULL);
    int most =
        (int)MIN(ratio / (stmt_is_loop(source) ? gang_slowest_lane(gang) : 1), gang->lanes / 2.0);
    if (most < FEWEST_STRAGGLERS)
        return;
    if (source->kind == STMT_FOR)
        scalar->lower = expr_var(source->var);
    struct expr *running = PRIMITIVE(type_int(), "weft_count_lanes", mask);
    struct stmt *few = stmt_if(gang->loc, expr_binary_int(OP_LE, running, most), NULL, NULL);
    struct stmt *out = gang_divert(gang, few->body);
    run_alone(gang, scalar, mask);
    gang_emit(gang, stmt_leave(gang->loc, copy));
    gang_divert(gang, out);
    gang_expect(gang, few->body, 0);
    block_insert(stmt_is_loop(copy) ? copy->body : copy, 0, few);
}
