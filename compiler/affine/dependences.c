/* The pairs of instances that touch the same element. */
#include "compiler/affine/model.h"

isl_map *statement_order(const struct statement *statement)
{
    isl_map *order = isl_map_from_domain(isl_set_universe(isl_set_get_space(statement->domain)));
    order = isl_map_add_dims(order, isl_dim_out, 2 * MODEL_MAX_DEPTH + 1);
    for (int i = 0; i <= MODEL_MAX_DEPTH; i++) {
        int position = i <= statement->depth ? statement->positions[i] : 0;
        order = isl_map_fix_si(order, isl_dim_out, 2 * i, position);
        if (i < statement->depth)
            order = (statement->dims[i]->descends ? isl_map_oppose : isl_map_equate)(
                order, isl_dim_in, i, isl_dim_out, 2 * i + 1);
        else if (i < MODEL_MAX_DEPTH)
            order = isl_map_fix_si(order, isl_dim_out, 2 * i + 1, 0);
    }
    return order;
}

isl_map *pairs_in_order(isl_map *pairs, const struct statement *from, const struct statement *to)
{
    int common = statement_common_depth(from, to);
    isl_map *ordered = isl_map_empty(isl_map_get_space(pairs));
    for (int i = 0; i < common; i++) {
        isl_map *carried = (from->dims[i]->descends ? isl_map_order_gt : isl_map_order_lt)(
            isl_map_copy(pairs), isl_dim_in, i, isl_dim_out, i);
        ordered = isl_map_union(ordered, carried);
        pairs = isl_map_equate(pairs, isl_dim_in, i, isl_dim_out, i);
    }
    if (from->positions[common] < to->positions[common])
        ordered = isl_map_union(ordered, isl_map_copy(pairs));
    isl_map_free(pairs);
    return isl_map_coalesce(ordered);
}

/* The operator of `x = x op e` on integers, if the order of such updates does not matter. */
static enum op commuting_op(const struct statement *statement)
{
    const struct expr *value = statement->value;
    bool commutes = value->op == OP_MIN || value->op == OP_MAX || value->op == OP_AND ||
                    value->op == OP_OR || value->op == OP_XOR;
    if (!commutes || statement->condition)
        return OP_NONE;
    int own = value->operands[1] == statement->target;
    struct expr *term = value->operands[!own];
    bool is_free = expr_replace(term, statement->target, expr_int(value->type, 0)) == term;
    return value->operands[own] == statement->target && is_free ? value->op : OP_NONE;
}

isl_map *pairs_between(isl_map *pairs, isl_set *from, isl_set *to)
{
    return isl_map_intersect_range(isl_map_intersect_domain(pairs, isl_set_copy(from)),
                                   isl_set_copy(to));
}

isl_map *pairs_in_step(isl_map *pairs, int depth)
{
    for (int i = 0; i < depth; i++)
        pairs = isl_map_equate(pairs, isl_dim_in, i, isl_dim_out, i);
    return pairs;
}

bool pairs_exist(isl_map *pairs)
{
    g_autoptr(isl_map) taken = pairs;
    return isl_map_is_empty(taken) != isl_bool_true;
}

isl_map *pairs_overlapping(const struct reference *a, const struct reference *b)
{
    isl_map *pairs =
        isl_map_apply_range(isl_map_copy(a->elements), isl_map_reverse(isl_map_copy(b->elements)));
    return pairs_between(pairs, a->statement->domain, b->statement->domain);
}

static isl_map *add_overlap(isl_map *pairs, const struct reference *a, const struct reference *b)
{
    return a->array == b->array ? isl_map_union(pairs, pairs_overlapping(a, b)) : pairs;
}

static isl_map *find_pairs(struct model *model, const struct statement *from,
                           const struct statement *to, bool with_targets)
{
    g_autoptr(isl_map) all =
        isl_map_from_domain_and_range(isl_set_copy(from->domain), isl_set_copy(to->domain));
    isl_map *pairs = isl_map_empty(isl_map_get_space(all));
    if (with_targets)
        pairs = add_overlap(pairs, from->write, to->write);
    /* A read of a statement's own target adds nothing to its write but the pair of reads. */
    FOR_EACH(struct reference, read, to->reads)
        if (read->lvalue != to->target)
            pairs = add_overlap(pairs, from->write, read);
    FOR_EACH(struct reference, read, from->reads)
        if (read->lvalue != from->target)
            pairs = add_overlap(pairs, read, to->write);
    return model_keep_map(model, pairs_in_order(pairs, from, to));
}

isl_map *model_conflicts(struct model *model, const struct statement *from,
                         const struct statement *to)
{
    isl_map **known = &model->conflicts[from->index * model->statements->len + to->index];
    if (!*known)
        *known = find_pairs(model, from, to, true);
    return *known;
}

isl_map *model_orderings(struct model *model, const struct statement *from,
                         const struct statement *to)
{
    isl_map **known = &model->orderings[from->index * model->statements->len + to->index];
    if (!*known) {
        bool commute = commuting_op(from) != OP_NONE && commuting_op(from) == commuting_op(to);
        *known = commute ? find_pairs(model, from, to, false) : model_conflicts(model, from, to);
    }
    return *known;
}

isl_union_map *model_dependences(struct model *model)
{
    isl_union_map *all = isl_union_map_empty_ctx(model->isl);
    FOR_EACH(struct statement, from, model->statements)
        FOR_EACH(struct statement, to, model->statements)
            all = isl_union_map_add_map(all, isl_map_copy(model_conflicts(model, from, to)));
    return all;
}

bool model_allows(struct model *model, isl_union_map *schedule)
{
    isl_union_map *not_later =
        isl_union_map_lex_ge_union_map(isl_union_map_copy(schedule), isl_union_map_copy(schedule));
    g_autoptr(isl_union_map) broken = isl_union_map_intersect(model_dependences(model), not_later);
    return isl_union_map_is_empty(broken) == isl_bool_true;
}
