/* Statements that must keep their order, such as `sum += f(i)` or `count[bin(i)]++`, in a loop that
 * is otherwise independent. What such a statement needs from its own iteration is computed in
 * vectors, and then the rest of it runs for one lane after another. */
#include "compiler/analysis/iterations.h"
#include "compiler/analysis/pointsto.h"
#include "compiler/lanes/gang.h"

struct search {
    struct expr *target;
    bool found;
};

bool ordered_touches(struct expr *target, struct expr *lvalue)
{
    if (expr_is_register(target) || expr_is_register(lvalue))
        return lvalue == target;
    return may_alias(lvalue, target);
}

static void note_touch(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *data)
{
    struct search *search = data;
    search->found |= ordered_touches(search->target, lvalue);
}

/* Whether an expression may read what the statement wrote for an earlier lane. */
static bool must_wait(struct expr *target, struct expr *expr)
{
    struct search search = { target, false };
    expr_visit_reads(expr, note_touch, &search);
    return search.found;
}

/* Computing an operand early is unsafe if an earlier lane decides whether it is computed at all. */
static bool is_undecided(struct expr *expr, void *target)
{
    bool is_lazy =
        expr->kind == EXPR_SELECT || expr->op == OP_LOGICAL_AND || expr->op == OP_LOGICAL_OR;
    return is_lazy && must_wait(target, expr) && (expr_reads_memory(expr) || expr_may_trap(expr));
}

static bool is_outside_loops(struct stmt *tree, const struct stmt *stmt)
{
    FOR_EACH_STMT(child, tree)
        if (child == stmt || (!stmt_is_loop(child) && is_outside_loops(child, stmt)))
            return true;
    return false;
}

static bool add_ordered(struct stmt *loop, struct stmt *stmt, GPtrArray *stmts)
{
    if (stmt->kind != STMT_ASSIGN || !type_is_scalar(stmt->target->type) ||
        !is_outside_loops(loop, stmt) || stmt_any_own(stmt, is_undecided, stmt->target))
        return false;
    if (!g_ptr_array_find(stmts, stmt, NULL))
        g_ptr_array_add(stmts, stmt);
    return true;
}

/* The one statement that updates a histogram; NULL if there are more. */
static struct stmt *only_update(struct stmt *loop, const struct private_object *histogram)
{
    g_autoptr(Region) region = region_new(loop);
    struct stmt *update = NULL;
    FOR_EACH(struct access, access, region->accesses) {
        if (access->address.base != histogram->base)
            continue;
        if (update && update != access->stmt)
            return NULL;
        update = access->stmt;
    }
    return update;
}

bool ordered_find(struct stmt *loop, const struct independence *independence, GPtrArray *stmts)
{
    if (!independence->holds && !independence->conflicts)
        return false;
    for (guint i = 0; !independence->holds && i < independence->conflicts->len; i++) {
        struct conflict conflict = g_array_index(independence->conflicts, struct conflict, i);
        if (conflict.first != conflict.second || !add_ordered(loop, conflict.first, stmts))
            return false;
    }
    FOR_EACH(struct private_object, object, independence->private_objects) {
        struct stmt *update = object->op == OP_NONE ? NULL : only_update(loop, object);
        if (object->op != OP_NONE && (!update || !add_ordered(loop, update, stmts)))
            return false;
    }
    return true;
}

struct outline {
    struct gang *gang;
    struct expr *target, *lane;
    struct expr *neutral; /* what a waiting lane may add to a sum, or NULL */
};

static struct expr *lane_of(struct expr *expr, void *data);

static struct expr *place_of_lane(struct expr *lvalue, void *data)
{
    if (lvalue->kind != EXPR_INDEX && lvalue->kind != EXPR_MEMBER)
        return lvalue;
    struct expr *parent = lvalue->operands[0];
    struct expr *operands[2] = {
        parent->type->kind == TYPE_POINTER ? expr_map(parent, lane_of, data)
                                           : place_of_lane(parent, data),
        lvalue->count > 1 ? expr_map(lvalue->operands[1], lane_of, data) : NULL,
    };
    return expr_rebuild(lvalue, operands);
}

static struct expr *lane_of(struct expr *expr, void *data)
{
    const struct outline *outline = data;
    struct gang *gang = outline->gang;
    if (must_wait(outline->target, expr)) {
        if (expr->kind == EXPR_ADDRESS)
            return expr_address(place_of_lane(expr->operands[0], data));
        return expr_is_lvalue(expr) ? place_of_lane(expr, data) : NULL;
    }
    if (!outline->neutral && !nest_varies(gang->nest, expr))
        return expr;
    struct expr *lanes = gang_value(gang, expr);
    if (outline->neutral)
        lanes = vector_blend(gang->mask, lanes, vector_splat(lanes->type, outline->neutral));
    return expr_cast(expr->type, expr_index(gang_spill(gang, "operands", lanes), outline->lane));
}

static struct expr *neutral_term(const struct stmt *stmt)
{
    struct expr *term = expr_is_register(stmt->target) ? sum_idle_term(stmt) : NULL;
    return term && !must_wait(stmt->target, stmt->value->operands[1]) ? term : NULL;
}

void gang_ordered(struct gang *gang, struct stmt *stmt)
{
    struct outline outline = { gang, stmt->target, expr_var(var_new("lane", type_int())),
                               neutral_term(stmt) };
    struct expr *value = expr_map(stmt->value, lane_of, &outline);
    struct stmt *one = stmt_assign(stmt->loc, place_of_lane(stmt->target, &outline), value);
    gang_note(gang, "ordered steps lane by lane");
    if (gang->mask && !outline.neutral) {
        gang_each_lane(gang, outline.lane->var, gang->mask, 0.6, one);
        return;
    }
    for (int lane = 0; lane < gang->lanes; lane++) {
        struct stmt *copy = stmt_clone(one);
        stmt_substitute(copy, outline.lane->var, expr_int(type_int(), lane));
        gang_emit(gang, copy);
    }
}
