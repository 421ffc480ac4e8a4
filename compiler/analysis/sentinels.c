/* A scan such as  while (a[i] < pivot) i++  has no bound of its own. It stops at a sentinel: a
 * place whose element is known to fail the test. The place from which the pivot was loaded is one,
 * so is the place where the scan last stopped, and a copy of such an element makes another. */
#include "compiler/analysis/pointsto.h"
#include "compiler/analysis/relations.h"
#include "compiler/analysis/summary.h"

struct scan {
    struct expr *test, *load, *pivot;
    struct expr *cursor;         /* the variable that moves the load */
    struct expr *place, *is_set; /* the cursor's value at the sentinel; whether there is one */
    struct expr *copy, *is_copy; /* the variable last loaded; whether it holds the sentinel */
};

static struct expr *flag(bool value)
{
    return expr_int(type_int(), value);
}

static struct expr *without_widening(struct expr *expr)
{
    while (
        expr->kind == EXPR_CAST && expr->type->kind == expr->operands[0]->type->kind &&
        (expr->type->kind == TYPE_FLOAT
             ? expr->type->size >= expr->operands[0]->type->size
             : expr->type->kind == TYPE_INT && type_includes(expr->type, expr->operands[0]->type)))
        expr = expr->operands[0];
    return expr;
}

static struct expr *without_not(struct expr *condition)
{
    return condition->op == OP_NOT ? without_not(condition->operands[0]) : condition;
}

/* The cursor's value at which the scan loads `lvalue`, or a field of it; NULL if that is not plain.
 */
static struct expr *place_of(const struct scan *scan, struct expr *lvalue)
{
    struct expr *element = expr_without_fields(scan->load), *other = expr_without_fields(lvalue);
    if (other->kind != EXPR_INDEX || other->type != element->type ||
        (lvalue != other && lvalue != expr_replace(scan->load, element, other)))
        return NULL;
    if (scan->cursor->type->kind == TYPE_POINTER)
        return expr_address(other);
    struct address own = address_of_lvalue(element, NULL), theirs = address_of_lvalue(other, NULL);
    struct poly *stride, *rest;
    if (own.base != theirs.base || !poly_split(own.offset, scan->cursor, &stride, &rest) ||
        !poly_is_constant(stride, NULL) || !stride->count || poly_mentions(rest, scan->cursor->var))
        return NULL;
    return poly_to_expr(poly_divide(poly_sub(theirs.offset, rest), stride), type_int64());
}

static struct expr *is_at_sentinel(const struct scan *scan, struct expr *place)
{
    return expr_binary(OP_LOGICAL_AND, scan->is_set,
                       expr_binary(OP_EQ, scan->place, expr_cast(scan->place->type, place)));
}

static struct stmt *put_sentinel(const struct scan *scan, struct srcloc loc, struct expr *place)
{
    struct stmt *block = stmt_block(loc);
    block_append(block, stmt_assign(loc, scan->place, place));
    block_append(block, stmt_assign(loc, scan->is_set, flag(true)));
    return block;
}

/* The condition for a value to be that of the sentinel. */
static struct expr *is_sentinel(const struct scan *scan, struct expr *value)
{
    value = value->kind == EXPR_CAST && value->type == without_widening(value->operands[0])->type
                ? without_widening(value->operands[0])
                : without_widening(value);
    struct expr *place = expr_is_lvalue(value) ? place_of(scan, value) : NULL;
    return place                 ? is_at_sentinel(scan, place)
           : value == scan->copy ? scan->is_copy
                                 : flag(value == scan->pivot);
}

static struct stmt *follow_store(const struct scan *scan, const struct stmt *store)
{
    struct srcloc loc = store->loc;
    struct stmt *lose = stmt_assign(loc, scan->is_set, flag(false));
    struct expr *place = place_of(scan, store->target);
    if (!place)
        return may_alias(store->target, scan->load) ? lose : NULL;
    return stmt_if(loc, is_sentinel(scan, store->value), put_sentinel(scan, loc, place),
                   stmt_if(loc, is_at_sentinel(scan, place), lose, NULL));
}

/* What must come before an assignment or a call, or NULL. */
static struct stmt *follow(struct scan *scan, const struct stmt *stmt)
{
    struct srcloc loc = stmt->loc;
    struct stmt *block = stmt_block(loc);
    struct expr *target = stmt->target;
    struct var *root = target ? expr_root_var(target) : NULL;
    bool is_own = root && root->storage == STORAGE_LOCAL && !root->address_taken;
    bool moves = is_own && target != scan->cursor && expr_mentions(scan->test, root);
    if (moves || (stmt->kind == STMT_CALL && (call_may_write(stmt, scan->load) || !is_own)))
        block_append(block, stmt_assign(loc, scan->is_set, flag(false)));
    struct expr *value = stmt->kind == STMT_ASSIGN ? without_widening(stmt->value) : NULL;
    struct expr *place = value && expr_is_lvalue(value) ? place_of(scan, value) : NULL;
    if (moves || (root && scan->copy && root == scan->copy->var))
        block_append(block, stmt_assign(loc, scan->is_copy, flag(false)));
    if (place && target == scan->pivot && value->type == scan->load->type)
        block_append(block, put_sentinel(scan, loc, place));
    else if (place && target == scan->copy)
        block_append(block, stmt_if(loc, is_at_sentinel(scan, place),
                                    stmt_assign(loc, scan->is_copy, flag(true)), NULL));
    else if (value && !is_own && follow_store(scan, stmt))
        block_append(block, follow_store(scan, stmt));
    return block->children->len ? block : NULL;
}

/* Makes the test of a `while` or `do` a statement of its body. */
static void move_test_inside(struct stmt *loop)
{
    struct stmt *test = stmt_if(loop->loc, loop->value, NULL, stmt_leave(loop->loc, loop)),
                *body = loop->body;
    loop->body = stmt_block(loop->loc);
    block_append(loop->body, body);
    block_insert(loop->body, loop->tests_last, test);
    loop->value = flag(true);
    loop->tests_last = false;
}

static void follow_test(const struct scan *scan, struct stmt *branch)
{
    struct stmt *passed = branch->body, *stopped = branch->otherwise;
    for (struct expr *test = branch->value; test->op == OP_NOT; test = test->operands[0]) {
        struct stmt *other = passed;
        passed = stopped;
        stopped = other;
    }
    block_insert(passed, 0,
                 stmt_if(branch->loc, is_at_sentinel(scan, scan->cursor),
                         stmt_new(STMT_RETURN, branch->loc), NULL));
    block_insert(stopped, 0, put_sentinel(scan, branch->loc, scan->cursor));
}

static void track(struct scan *scan, struct stmt *stmt)
{
    if (stmt->kind == STMT_WHILE && without_not(stmt->value) == scan->test)
        move_test_inside(stmt);
    FOR_EACH_STMT(child, stmt)
        track(scan, child);
    if (stmt->kind == STMT_IF && without_not(stmt->value) == scan->test)
        follow_test(scan, stmt);
    struct stmt *before =
        stmt->kind == STMT_ASSIGN || stmt->kind == STMT_CALL ? follow(scan, stmt) : NULL;
    if (before) {
        struct stmt *moved = stmt_detach(stmt);
        block_append(stmt, before);
        block_append(stmt, moved);
    }
}

/* The condition that alone ends a loop, or NULL. */
static struct expr *sole_test(struct stmt *loop)
{
    if (!expr_is_int(loop->value, 1))
        return loop->value;
    FOR_EACH(struct stmt, child, loop->body->children)
        if (child->kind == STMT_IF && stmt_jumps_to(child, loop))
            return child->value;
    return NULL;
}

struct cursor_search {
    struct stmt *loop;
    struct expr *found;
};

static bool is_cursor(struct expr *expr, void *data)
{
    struct cursor_search *search = data;
    bool moves = expr_is_register(expr) && stmt_assigns(search->loop, expr->var);
    search->found = moves ? expr : search->found;
    return moves;
}

static bool find_copy(struct stmt *stmt, void *data)
{
    struct scan *scan = data;
    if (stmt->kind != STMT_ASSIGN || stmt->target->kind != EXPR_VAR ||
        stmt->target == scan->pivot || stmt->target->var->address_taken ||
        stmt->target->var->storage != STORAGE_LOCAL)
        return false;
    struct expr *value = without_widening(stmt->value);
    if (expr_is_lvalue(value) && place_of(scan, value))
        scan->copy = stmt->target;
    return false;
}

static bool find_scan(struct stmt *loop, void *scans)
{
    struct expr *test = loop->kind == STMT_WHILE ? sole_test(loop) : NULL;
    test = test ? without_not(test) : NULL;
    if (!test || (test->op != OP_LT && test->op != OP_GT))
        return false;
    for (int side = 0; side < 2; side++) {
        struct scan scan = { .test = test,
                             .load = without_widening(test->operands[side]),
                             .pivot = without_widening(test->operands[!side]) };
        struct cursor_search search = { loop, NULL };
        if (!expr_is_register(scan.pivot) || expr_without_fields(scan.load)->kind != EXPR_INDEX ||
            expr_reads_memory(expr_address(expr_without_fields(scan.load))) ||
            !expr_any(scan.load, is_cursor, &search))
            continue;
        scan.cursor = search.found;
        struct expr *place = place_of(&scan, scan.load);
        if (place && (place == scan.cursor || place == expr_cast(type_int64(), scan.cursor)))
            g_ptr_array_add(scans, arena_copy(&scan, sizeof scan));
    }
    return false;
}

void sentinels_track(struct stmt *tree)
{
    g_autoptr(GPtrArray) scans = g_ptr_array_new();
    stmt_any(tree, find_scan, scans);
    FOR_EACH(struct scan, scan, scans) {
        struct stmt *inner = stmt_detach(tree);
        stmt_any(inner, find_copy, scan);
        bool is_pointer = scan->cursor->type->kind == TYPE_POINTER;
        scan->place = expr_var(var_new("sentinel", is_pointer ? scan->cursor->type : type_int64()));
        block_append(tree, stmt_declare(tree->loc, scan->place->var));
        scan->is_set = block_let(tree, "is_set", flag(false));
        scan->is_copy = block_let(tree, "is_copy", flag(false));
        track(scan, inner);
        block_append(tree, inner);
    }
}
