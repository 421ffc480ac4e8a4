/* Which values vary between lanes, and where lanes part ways. Both only grow, so the walk is
 * repeated until nothing changes. */
#include "compiler/lanes/nest.h"

struct enclosing {
    struct stmt *stmt;
    const struct enclosing *outer;
};

struct walk {
    struct nest *nest;
    GHashTable *ends; /* statement -> the position of the last statement inside it */
    int position;
    bool changed;
};

static struct local *local_of(const struct nest *nest, const struct var *var)
{
    return var ? g_hash_table_lookup(nest->locals, var) : NULL;
}

bool nest_is_counter(const struct nest *nest, const struct var *var)
{
    return var == nest->loop->var || (nest->inner && var == nest->inner->var);
}

static bool is_varying_var(struct expr *expr, void *nest)
{
    if (expr->kind != EXPR_VAR)
        return false;
    struct local *local = local_of(nest, expr->var);
    return local ? local->varying : nest_is_counter(nest, expr->var);
}

bool nest_varies(const struct nest *nest, struct expr *expr)
{
    return expr->kind != EXPR_PRIMITIVE && expr_any(expr, is_varying_var, (void *)nest);
}

static bool atom_varies(struct expr *atom, void *nest)
{
    return nest_varies(nest, atom);
}

bool nest_poly_varies(const struct nest *nest, const struct poly *poly)
{
    return poly_any_atom(poly, atom_varies, (void *)nest);
}

static struct var *object_of(struct expr *lvalue)
{
    return address_of_lvalue(lvalue, NULL).object;
}

struct var *nest_private_object(const struct nest *nest, struct expr *lvalue)
{
    struct var *object = object_of(lvalue);
    struct local *local = local_of(nest, object);
    return local && local->varying ? object : NULL;
}

static void note_read(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *data)
{
    struct walk *walk = data;
    struct local *local = local_of(walk->nest, object_of(lvalue));
    if (local)
        local->last_read = walk->position;
}

static void add_local(struct nest *nest, struct var *var, struct stmt *home)
{
    struct local *local = NEW(struct local);
    *local = (struct local){ .home = home, .varying = !home };
    g_hash_table_insert(nest->locals, var, local);
}

static void number(struct walk *walk, struct stmt *stmt, struct stmt *parent)
{
    walk->position++;
    if (stmt->kind == STMT_DECLARE)
        add_local(walk->nest, stmt->var, parent);
    stmt_visit_own_reads(stmt, note_read, walk);
    FOR_EACH_STMT(child, stmt)
        number(walk, child, stmt);
    g_hash_table_insert(walk->ends, stmt, GINT_TO_POINTER(walk->position));
}

static bool is_divergent(const struct nest *nest, const struct stmt *stmt)
{
    return g_hash_table_contains(nest->divergent, stmt);
}

static void diverge(struct walk *walk, struct stmt *stmt)
{
    walk->changed |= g_hash_table_add(walk->nest->divergent, stmt);
}

/* Whether lanes that are waiting now may read the variable later. If none can, an assignment need
 * not spare them, and the variable may even stay uniform. */
static bool waiting_lanes_read(const struct walk *walk, const struct local *local,
                               const struct enclosing *at)
{
    if (!local->home)
        return true;
    while (at->stmt != local->home && !is_divergent(walk->nest, at->stmt))
        at = at->outer;
    if (at->stmt == local->home)
        return false;
    if (local->last_read > GPOINTER_TO_INT(g_hash_table_lookup(walk->ends, at->stmt)))
        return true;
    for (at = at->outer; at->stmt != local->home; at = at->outer)
        if (stmt_is_loop(at->stmt))
            return true;
    return false;
}

static void visit_assignment(struct walk *walk, struct stmt *stmt, const struct enclosing *at)
{
    struct nest *nest = walk->nest;
    struct local *local = local_of(nest, object_of(stmt->target));
    if (!local)
        return;
    bool blended = waiting_lanes_read(walk, local, at);
    if (blended)
        g_hash_table_add(nest->blended, stmt);
    if (!local->varying &&
        (blended || nest_varies(nest, stmt->value) || nest_varies(nest, stmt->target)))
        local->varying = walk->changed = true;
}

/* A real jump would leave behind the lanes that wait on its way. */
static void visit_leave(struct walk *walk, struct stmt *stmt, const struct enclosing *at)
{
    for (; at && at->stmt != stmt->exit; at = at->outer)
        if (is_divergent(walk->nest, at->stmt)) {
            diverge(walk, stmt);
            diverge(walk, stmt->exit);
        }
}

static void visit(struct walk *walk, struct stmt *stmt, const struct enclosing *outer)
{
    if (stmt->kind == STMT_ASSIGN) {
        visit_assignment(walk, stmt, outer);
    } else if (stmt->kind == STMT_LEAVE) {
        visit_leave(walk, stmt, outer);
    } else if (stmt->kind == STMT_IF && nest_varies(walk->nest, stmt->value)) {
        diverge(walk, stmt->body);
        diverge(walk, stmt->otherwise);
    } else if (stmt->kind == STMT_WHILE && nest_varies(walk->nest, stmt->value)) {
        diverge(walk, stmt);
    }
    struct enclosing here = { stmt, outer };
    FOR_EACH_STMT(child, stmt)
        visit(walk, child, &here);
}

void shapes_find(struct nest *nest)
{
    g_hash_table_remove_all(nest->locals);
    g_hash_table_remove_all(nest->divergent);
    g_hash_table_remove_all(nest->blended);
    FOR_EACH(struct carried, carried, nest->carried)
        add_local(nest, carried->inside, NULL);
    g_autoptr(GHashTable) ends = g_hash_table_new(NULL, NULL);
    struct walk walk = { .nest = nest, .ends = ends };
    number(&walk, nest->body, NULL);
    do {
        walk.changed = false;
        visit(&walk, nest->body, NULL);
    } while (walk.changed);
}

static bool fits_a_lane(const struct type *type)
{
    return type_is_scalar(type) && type->size <= 8;
}

static bool check_value(struct nest *nest, struct expr *expr);

/* Checks the subscripts and the pointer on the way to a place. */
static bool check_path(struct nest *nest, struct expr *path, bool *is_punned)
{
    if (path->kind == EXPR_MEMBER) {
        *is_punned |= path->operands[0]->type->is_union;
        return check_path(nest, path->operands[0], is_punned);
    }
    if (path->kind != EXPR_INDEX)
        return true;
    if (!check_value(nest, path->operands[1]))
        return false;
    struct expr *base = path->operands[0];
    if (base->type->kind != TYPE_POINTER)
        return check_path(nest, base, is_punned);
    *is_punned = true;
    base = expr_uncast_pointer(base);
    return base->kind == EXPR_ADDRESS ? check_path(nest, base->operands[0], is_punned)
                                      : check_value(nest, base);
}

/* Lanes are interleaved element by element, so each byte of a private object must always belong to
 * an element of the same size and place. */
static bool check_private(struct local *local, struct expr *lvalue, bool is_punned)
{
    int bytes = (int)lvalue->type->size;
    struct poly *offset = address_of_lvalue(lvalue, NULL).offset;
    local->is_punned |= is_punned;
    local->access_bytes = !local->access_bytes || local->access_bytes == bytes ? bytes : -1;
    return poly_divide(offset, poly_constant(bytes)) &&
           !(local->is_punned && local->access_bytes < 0);
}

static bool check_access(struct nest *nest, struct expr *lvalue)
{
    bool is_punned = false;
    if (!check_path(nest, lvalue, &is_punned))
        return false;
    if (!nest_varies(nest, lvalue))
        return true;
    if (!fits_a_lane(lvalue->type) || (lvalue->kind == EXPR_MEMBER && lvalue->field->width_bits))
        return false;
    if (lvalue->type->kind == TYPE_FLOAT || !expr_is_register(lvalue))
        nest->widest = MAX(nest->widest, (int)lvalue->type->size);
    struct var *object = expr_is_register(lvalue) ? NULL : nest_private_object(nest, lvalue);
    return !object || check_private(local_of(nest, object), lvalue, is_punned);
}

static bool check_value(struct nest *nest, struct expr *expr)
{
    if (expr_is_lvalue(expr) && !expr_is_register(expr) && expr->type->size > 0 &&
        nest_varies(nest, expr))
        nest->narrowest = MIN(nest->narrowest, (int)expr->type->size);
    if (expr_is_lvalue(expr))
        return check_access(nest, expr);
    if (expr->type->kind == TYPE_VECTOR || (!fits_a_lane(expr->type) && nest_varies(nest, expr)))
        return false;
    if (expr->kind == EXPR_ADDRESS) {
        bool is_punned = false;
        return !local_of(nest, object_of(expr->operands[0])) &&
               check_path(nest, expr->operands[0], &is_punned);
    }
    for (int i = 0; i < expr->count; i++)
        if (!check_value(nest, expr->operands[i]) ||
            (!fits_a_lane(expr->operands[i]->type) && nest_varies(nest, expr)))
            return false;
    return true;
}

static bool check_declaration(struct nest *nest, struct stmt *stmt)
{
    const struct type *type = stmt->var->type;
    if (stmt->value)
        return false;
    if (!local_of(nest, stmt->var)->varying)
        return true;
    return var_is_register(stmt->var) ? fits_a_lane(type)
                                      : type->size > 0 && type->size <= MAX_PRIVATE_BYTES;
}

struct ordered_check {
    struct nest *nest;
    struct expr *target;
    bool fails;
};

/* What waits for earlier lanes is read as a scalar, which a private array cannot be. */
static void check_ordered_read(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *data)
{
    struct ordered_check *check = data;
    check->fails |=
        nest_private_object(check->nest, lvalue) && ordered_touches(check->target, lvalue);
}

static bool check_target(struct nest *nest, struct stmt *stmt)
{
    if (!nest_is_ordered(nest, stmt))
        return local_of(nest, object_of(stmt->target)) || nest_varies(nest, stmt->target);
    struct ordered_check check = { nest, stmt->target, local_of(nest, object_of(stmt->target)) };
    stmt_visit_own_reads(stmt, check_ordered_read, &check);
    return !check.fails;
}

static bool is_unfit(struct stmt *stmt, void *data)
{
    struct nest *nest = data;
    switch (stmt->kind) {
    case STMT_BLOCK:
    case STMT_LEAVE:
        return false;
    case STMT_DECLARE:
        return !check_declaration(nest, stmt);
    case STMT_ASSIGN:
        return !check_target(nest, stmt) || !check_access(nest, stmt->target) ||
               !check_value(nest, stmt->value);
    case STMT_IF:
    case STMT_WHILE:
        return !check_value(nest, stmt->value);
    case STMT_FOR:
        return !check_value(nest, stmt->lower) || !check_value(nest, stmt->upper);
    default:
        return true;
    }
}

bool shapes_check(struct nest *nest)
{
    nest->widest = 0;
    nest->narrowest = 4;
    bool fits = !stmt_any(nest->body, is_unfit, nest);
    if (!nest->widest)
        nest->widest = 4;
    return fits;
}
