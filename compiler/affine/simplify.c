/* Scalars and conditions. */
#include "compiler/affine/simplify.h"

/* In expression nodes: how large a statement may grow by substitution. */
enum { MAX_SUBSTITUTED_WEIGHT = 200 };

static bool is_scalar_temporary(const struct array *array)
{
    return array->is_temporary && expr_is_register(array->base);
}

/* Whether the instances of a statement come after those of another in each iteration of the `depth`
 * loops that are around both. */
static bool follows(const struct statement *a, const struct statement *b, int depth)
{
    return a->positions[depth] > b->positions[depth];
}

static bool overlap_in_iteration(const struct reference *a, const struct reference *b, int depth)
{
    return a->array == b->array && statement_common_depth(a->statement, b->statement) >= depth &&
           pairs_exist(pairs_in_step(pairs_overlapping(a, b), depth));
}

static bool is_costly(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->kind == EXPR_CALL || expr->op == OP_DIV || expr->op == OP_MOD;
}

/* Whether the value that `definition` computes would be the same at `use`. */
static bool stays_valid(const struct model *model, const struct statement *definition,
                        const struct statement *use)
{
    int depth = definition->depth;
    FOR_EACH(struct statement, writer, model->statements) {
        if (!follows(writer, definition, depth) || follows(writer, use, depth) ||
            (writer == use && use->depth == depth))
            continue;
        FOR_EACH(struct reference, read, definition->reads)
            if (overlap_in_iteration(read, writer->write, depth))
                return false;
    }
    return true;
}

static bool can_substitute(const struct model *model, const struct statement *definition)
{
    const struct array *scalar = definition->write->array;
    if (!is_scalar_temporary(scalar) || definition->condition ||
        definition->depth != scalar->key_count ||
        statement_find_read(definition, definition->target))
        return false;
    FOR_EACH(struct statement, use, model->statements) {
        if (use == definition || !statement_uses(use, scalar))
            continue;
        if (use->write->array == scalar || !follows(use, definition, definition->depth) ||
            (use->depth > definition->depth && expr_any(definition->value, is_costly, NULL)) ||
            expr_replace(use->value, scalar->base, definition->value)->weight >
                MAX_SUBSTITUTED_WEIGHT ||
            !stays_valid(model, definition, use))
            return false;
    }
    return true;
}

static bool substitute_one(struct model *model)
{
    FOR_EACH(struct statement, definition, model->statements)
        if (can_substitute(model, definition)) {
            g_ptr_array_remove(model->statements, definition);
            FOR_EACH(struct statement, use, model->statements)
                statement_replace(use, definition->target, definition->value);
            model_find_references(model);
            return true;
        }
    return false;
}

/* a < b ? a : b and its like. */
static struct expr *name_extremum(struct expr *expr, void *data)
{
    if (expr->kind != EXPR_SELECT || expr->type->kind != TYPE_INT)
        return NULL;
    const struct expr *test = expr->operands[0];
    struct expr *then = expr->operands[1], *otherwise = expr->operands[2];
    if (test->op < OP_LT || test->op > OP_GE)
        return NULL;
    bool takes_left = test->operands[0] == then && test->operands[1] == otherwise;
    if (!takes_left && (test->operands[0] != otherwise || test->operands[1] != then))
        return NULL;
    enum op op = (test->op == OP_LT || test->op == OP_LE) == takes_left ? OP_MIN : OP_MAX;
    return expr_binary(op, expr_map(then, name_extremum, data),
                       expr_map(otherwise, name_extremum, data));
}

static void simplify_choices(const struct model *model, struct statement *statement)
{
    const struct reference *old = statement_find_read(statement, statement->target);
    if (statement->condition && old && reference_is_in_bounds(model, old)) {
        statement->value = expr_select(statement->condition, statement->value, statement->target);
        statement->condition = NULL;
    }
    statement->value = expr_map(statement->value, name_extremum, NULL);
}

void model_simplify(struct model *model)
{
    while (!model_failed(model) && substitute_one(model))
        continue;
    FOR_EACH(struct statement, statement, model->statements)
        simplify_choices(model, statement);
    model_find_references(model);
}

/* The statements that use a scalar: those up to its last assignment, and those after it. */
struct life {
    struct statement *first;
    GPtrArray *finishers;
};

/* Whether, in each iteration that uses the sum, exactly one finisher stores to `home`. */
static bool finishers_store(const struct life *life, const struct reference *home, int depth)
{
    g_autoptr(isl_set) covered = NULL;
    FOR_EACH(struct statement, finisher, life->finishers) {
        if (finisher->depth != depth || finisher->condition ||
            finisher->write->array != home->array)
            return false;
        isl_map *expected = isl_map_set_tuple_id(isl_map_copy(home->elements), isl_dim_in,
                                                 isl_set_get_tuple_id(finisher->domain));
        isl_map *actual = isl_map_intersect_domain(isl_map_copy(finisher->write->elements),
                                                   isl_set_copy(finisher->domain));
        if (pairs_exist(isl_map_subtract(actual, expected)))
            return false;
        g_autoptr(isl_set) domain = isl_set_reset_tuple_id(isl_set_copy(finisher->domain));
        if (covered && isl_set_is_disjoint(covered, domain) != isl_bool_true)
            return false;
        covered = covered ? isl_set_union(covered, isl_set_copy(domain)) : isl_set_copy(domain);
    }
    g_autoptr(isl_set) started = isl_set_reset_tuple_id(isl_set_copy(life->first->domain));
    return isl_set_is_equal(started, covered) == isl_bool_true;
}

/* Whether nothing else needs the element while the sum would be in it. */
static bool home_is_free(const struct model *model, const struct life *life,
                         const struct reference *home, int depth)
{
    const struct statement *last = life->finishers->pdata[life->finishers->len - 1];
    /* The element of each iteration that has a sum, whichever finisher stores it. */
    struct reference element = *home;
    element.statement = life->first;
    g_autoptr(isl_map) elements = isl_map_set_tuple_id(isl_map_copy(home->elements), isl_dim_in,
                                                       isl_set_get_tuple_id(life->first->domain));
    element.elements = elements;
    FOR_EACH(struct statement, other, model->statements) {
        if (!follows(other, life->first, depth) || follows(other, last, depth))
            continue;
        bool finishes = g_ptr_array_find(life->finishers, other, NULL);
        FOR_EACH(struct reference, access, finishes ? other->reads : other->references)
            if (overlap_in_iteration(&element, access, depth))
                return false;
    }
    return true;
}

static bool starts_every_use(const struct model *model, const struct life *life,
                             const struct array *sum)
{
    int depth = sum->key_count;
    if (life->first->depth != depth || life->first->condition || life->first->write->array != sum)
        return false;
    g_autoptr(isl_set) started = isl_set_reset_tuple_id(isl_set_copy(life->first->domain));
    FOR_EACH(struct statement, user, model->statements) {
        if (!statement_uses(user, sum))
            continue;
        g_autoptr(isl_set) iterations = isl_set_reset_tuple_id(isl_set_project_out(
            isl_set_copy(user->domain), isl_dim_set, depth, user->depth - depth));
        if (isl_set_is_subset(iterations, started) != isl_bool_true)
            return false;
    }
    return true;
}

static bool coalesce(struct model *model, struct array *sum)
{
    int depth = sum->key_count;
    g_autoptr(GPtrArray) finishers = g_ptr_array_new();
    struct life life = { .finishers = finishers };
    bool accumulates = false;
    FOR_EACH(struct statement, user, model->statements) {
        if (!statement_uses(user, sum))
            continue;
        life.first = life.first ? life.first : user;
        g_ptr_array_add(finishers, user);
        if (user->write->array == sum) {
            accumulates |= user->depth > depth;
            g_ptr_array_set_size(finishers, 0);
        }
    }
    if (!accumulates || finishers->len == 0 || !starts_every_use(model, &life, sum))
        return false;
    FOR_EACH(struct statement, finisher, finishers) {
        const struct reference *home = finisher->write;
        if (finisher->depth != depth || home->array->is_temporary ||
            home->lvalue->type != sum->element || expr_is_register(home->lvalue) ||
            !finishers_store(&life, home, depth) || !home_is_free(model, &life, home, depth))
            continue;
        struct expr *element = home->lvalue;
        for (guint i = model->statements->len; i-- > 0;) {
            struct statement *statement = model_statement(model, (int)i);
            statement_replace(statement, sum->base, element);
            if (statement->target == statement->value)
                g_ptr_array_remove_index(model->statements, i);
        }
        model_find_references(model);
        return true;
    }
    return false;
}

static bool coalesce_one(struct model *model)
{
    FOR_EACH(struct array, array, model->arrays)
        if (is_scalar_temporary(array) && coalesce(model, array))
            return true;
    return false;
}

void model_coalesce_sums(struct model *model)
{
    while (!model_failed(model) && coalesce_one(model))
        continue;
}

bool reference_is_in_bounds(const struct model *model, const struct reference *read)
{
    if (read->certain || expr_is_register(read->lvalue))
        return true;
    if (!read->elements)
        return false;
    g_autoptr(isl_set) unsure = reference_range(read, read->statement->domain);
    FOR_EACH(struct statement, statement, model->statements)
        FOR_EACH(struct reference, other, statement->references)
            if (other->array == read->array && other->certain && other->elements)
                unsure = isl_set_subtract(unsure, reference_range(other, statement->domain));
    return isl_set_is_empty(unsure) == isl_bool_true;
}

bool statement_can_speculate(const struct model *model, const struct statement *statement)
{
    if (statement->condition || expr_may_trap(statement->value))
        return false;
    FOR_EACH(struct reference, read, statement->reads)
        if (!reference_is_in_bounds(model, read))
            return false;
    return true;
}
