/* Memory for temporaries. */
#include "compiler/affine/storage.h"

#include "compiler/affine/group.h"
#include "compiler/affine/scratch.h"

static const char *array_name(const struct array *array)
{
    const struct var *var =
        expr_root_var(array->base->kind == EXPR_ADDRESS ? array->base->operands[0] : array->base);
    return var ? var->name : "scratch";
}

/* Declares one variable for all copies of a scalar. That is enough wherever the instances that use
 * it keep their original order. */
static void storage_declare(struct array *array, struct stmt *block)
{
    struct var *var = var_new(array_name(array), array->element);
    block_append(block, stmt_declare(block->loc, var));
    array->storage = NEW(struct buffer);
    array->storage->variable = expr_var(var);
}

/* The elements of an array that the whole nest touches. */
static isl_set *storage_all_elements(const struct model *model, const struct array *array)
{
    isl_set *all = NULL;
    FOR_EACH(struct statement, statement, model->statements)
        FOR_EACH(struct reference, reference, statement->references) {
            if (reference->array != array)
                continue;
            isl_set *more = reference_range(reference, statement->domain);
            all = all ? isl_set_coalesce(isl_set_union(all, more)) : more;
        }
    return all;
}

void storage_allocate(const struct site *site, struct array *array, isl_set *elements, int fastest,
                      int lanes)
{
    struct model *model = site->planner->model;
    struct stmt *block = site->block;
    g_autoptr(isl_set) all = storage_all_elements(model, array);
    struct expr *most = index_constant(1);
    struct buffer *storage = array->storage = NEW(struct buffer);
    struct expr *count = index_constant(1);
    storage->rank = MAX(isl_set_dim(elements, isl_dim_set), 0);
    for (int turn = storage->rank; turn >= 0 && storage->rank > 0; turn--) {
        bool is_fastest = turn == storage->rank;
        if (is_fastest ? lanes == 0 : lanes > 0 && turn == fastest)
            continue;
        int i = is_fastest ? fastest : turn;
        struct span span = codegen_span(model, elements, i, site->context);
        struct expr *length = index_tidy(index_sub(span.upper, span.lower));
        struct expr *longest = scratch_longest(model, elements, all, i);
        if (is_fastest && set_spread(elements, i) > 0)
            longest = length = index_constant(set_spread(elements, i));
        most = scratch_times(most, index_plus(longest, is_fastest ? lanes - 1 : 0));
        if (is_fastest)
            length = expr_binary_int(OP_AND, index_plus(length, lanes - 1), -lanes);
        storage->lower[i] = block_let_index(block, "origin", span.lower);
        storage->stride[i] = expr_is_int(length, 1) ? index_constant(0) : count;
        count = block_let_index(block, "stride", index_mul(count, length));
    }
    if (expr_is_int(count, 1))
        storage_declare(array, block);
    else
        storage->variable = scratch_take(site, array_name(array), array->element, most);
}

struct expr *buffer_element(const struct buffer *buffer, struct expr *const *subscripts)
{
    if (buffer->rank == 0)
        return buffer->variable;
    struct expr *offset = index_constant(0);
    for (int i = 0; i < buffer->rank; i++)
        offset = index_add(
            offset, index_mul(index_sub(subscripts[i], buffer->lower[i]), buffer->stride[i]));
    return expr_index(buffer->variable, index_tidy(offset));
}

void storage_release(const struct site *site, struct array *array)
{
    if (array->storage->rank > 0)
        scratch_give(site, array->storage->variable);
    array->storage = NULL;
}

static struct expr *locate(struct expr *expr, void *data)
{
    const struct statement *statement = data;
    const struct reference *reference =
        expr == statement->target ? statement->write : statement_find_read(statement, expr);
    const struct buffer *storage = reference ? reference->array->storage : NULL;
    if (!storage)
        return NULL;
    struct expr *subscripts[MODEL_MAX_RANK];
    for (int i = 0; i < storage->rank; i++)
        subscripts[i] = poly_to_expr(reference->subscripts[i], type_index());
    return buffer_element(storage, subscripts);
}

struct expr *statement_locate(const struct statement *statement, struct expr *part)
{
    return expr_map(part, locate, (void *)statement);
}

struct instance {
    const struct statement *statement;
    struct expr *const *at;
};

static struct expr *coordinate(struct expr *expr, void *data)
{
    const struct instance *instance = data;
    for (int i = 0; expr->kind == EXPR_VAR && i < instance->statement->depth; i++)
        if (expr->var == instance->statement->dims[i]->var)
            return instance->at[i];
    return NULL;
}

struct expr *statement_substitute(const struct statement *statement, struct expr *part,
                                  struct expr *const *at)
{
    return expr_map(part, coordinate, &(struct instance){ statement, at });
}

static struct expr *instantiate(const struct statement *statement, struct expr *part,
                                struct expr *const *at)
{
    return statement_substitute(statement, statement_locate(statement, part), at);
}

void statement_emit(struct stmt *block, const struct statement *statement, struct expr *const *at)
{
    if (statement->condition)
        block = block_when(block, instantiate(statement, statement->condition, at));
    block_append(block, stmt_assign(statement->loc, instantiate(statement, statement->target, at),
                                    instantiate(statement, statement->value, at)));
}
