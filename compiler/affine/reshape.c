/* Gives a nest other loops, under which the same instances are easier to schedule. */
#include "compiler/affine/codegen.h"
#include "compiler/affine/simplify.h"

/* A statement under the new loops. */
struct reshaped {
    struct statement statement;
    isl_map *from_old; /* between its instances; borrowed from the model */
};

/* Puts the new statements in place of the model's, if their order keeps the dependences. */
static bool adopt(struct model *model, struct reshaped *all)
{
    guint count = model->statements->len;
    g_autoptr(isl_union_map) schedule = isl_union_map_empty_ctx(model->isl);
    for (guint i = 0; i < count; i++) {
        all[i].statement.domain =
            model_keep_set(model, isl_set_coalesce(isl_map_range(isl_map_copy(all[i].from_old))));
        schedule = isl_union_map_add_map(
            schedule,
            isl_map_apply_range(isl_map_copy(all[i].from_old), statement_order(&all[i].statement)));
    }
    if (!model_allows(model, schedule))
        return false;
    g_ptr_array_set_size(model->statements, 0);
    for (guint i = 0; i < count; i++)
        model_add_statement(model, &all[i].statement, isl_set_copy(all[i].statement.domain));
    model_find_references(model);
    return true;
}

/* Tiling that was done by hand is undone, so that the nest can be tiled for this machine:
 *
 *     for (ii = 0; ii < n; ii += 32) ... for (i = ii; i < ii + 32 && i < n; i++)
 *
 * A loop over tiles is one whose counter only bounds other loops, and follows from theirs. */

static bool only_picks_tiles(const struct statement *statement, int level)
{
    struct var *var = statement->dims[level]->var;
    if (expr_mentions(statement->target, var) || expr_mentions(statement->value, var) ||
        (statement->condition && expr_mentions(statement->condition, var)))
        return false;
    FOR_EACH(struct reference, reference, statement->references)
        if (reference->array->is_temporary)
            return false;
    g_autoptr(isl_map) from_others = isl_map_move_dims(
        isl_map_from_domain(isl_set_copy(statement->domain)), isl_dim_out, 0, isl_dim_in, level, 1);
    return isl_map_is_single_valued(from_others) == isl_bool_true;
}

/* It holds nothing but one inner loop, which can take its place. */
static bool is_tile_loop(const struct model *model, const struct dim *dim)
{
    FOR_EACH(struct statement, statement, model->statements) {
        int level = statement_find_dim(statement, dim);
        if (level >= 0 && (level + 1 == statement->depth || statement->positions[level + 1] != 0 ||
                           !only_picks_tiles(statement, level)))
            return false;
    }
    return true;
}

static struct reshaped without_tiles(struct model *model, const struct statement *old,
                                     GPtrArray *tile_loops)
{
    struct statement plain = *old;
    isl_map *map = isl_set_identity(isl_set_copy(old->domain));
    plain.depth = 0;
    for (int level = 0; level < old->depth; level++) {
        if (g_ptr_array_find(tile_loops, old->dims[level], NULL)) {
            map = isl_map_project_out(map, isl_dim_out, plain.depth, 1);
        } else {
            plain.dims[plain.depth++] = old->dims[level];
            plain.positions[plain.depth] = old->positions[level + 1];
        }
    }
    return (struct reshaped){ plain, model_keep_map(model, map) };
}

void model_untile(struct model *model)
{
    g_autoptr(GPtrArray) tile_loops = g_ptr_array_new();
    FOR_EACH(struct dim, dim, model->dims)
        if (dim->loop->step > 1 && is_tile_loop(model, dim))
            g_ptr_array_add(tile_loops, dim);
    if (tile_loops->len == 0)
        return;
    g_autofree struct reshaped *all = g_new(struct reshaped, model->statements->len);
    FOR_EACH(struct statement, old, model->statements)
        all[old->index] = without_tiles(model, old, tile_loops);
    adopt(model, all);
}

/* Alignment: `subscript`, which is `replaced` plus or minus `other` and parameters, becomes the
 * value of `replaced`. */
struct alignment {
    struct poly *subscript;
    struct dim *replaced, *other;
    struct poly *old_value; /* of `replaced`, in the new terms */
};

static struct reshaped aligned(struct model *model, const struct statement *old,
                               const struct alignment *alignment)
{
    struct statement statement = *old;
    int replaced = statement_find_dim(old, alignment->replaced);
    g_autoptr(isl_space) space = isl_set_get_space(old->domain);
    isl_map *map = isl_map_from_domain(isl_set_copy(old->domain));
    for (int level = 0; level < old->depth; level++) {
        struct poly *value =
            level == replaced ? alignment->subscript : poly_atom(expr_var(old->dims[level]->var));
        map = isl_map_flat_range_product(
            map, isl_map_from_pw_aff(model_affine(model, space, old->dims, value)));
    }
    statement_replace(&statement, expr_var(alignment->replaced->var),
                      poly_to_expr(alignment->old_value, type_index()));
    struct expr **parts[] = { &statement.target, &statement.value, &statement.condition };
    for (size_t i = 0; i < G_N_ELEMENTS(parts) && *parts[i]; i++)
        *parts[i] = subscripts_tidy(*parts[i]);
    return (struct reshaped){ statement, model_keep_map(model, map) };
}

static bool try_alignment(struct model *model, const struct alignment *alignment)
{
    struct dim *dims[] = { alignment->replaced, alignment->other };
    g_autofree struct reshaped *all = g_new(struct reshaped, model->statements->len);
    FOR_EACH(struct statement, old, model->statements) {
        if (statement_find_dim(old, dims[0]) >= 0 && statement_find_dim(old, dims[1]) < 0)
            return false;
        all[old->index] = aligned(model, old, alignment);
    }
    /* The dependences are found in the old directions, and remembered, before those change. */
    isl_union_map_free(model_dependences(model));
    bool descended[] = { dims[0]->descends, dims[1]->descends };
    for (int flips = 0; flips < 4; flips++) {
        for (int i = 0; i < 2; i++)
            dims[i]->descends = descended[i] != (flips >> i & 1);
        if (adopt(model, all))
            return true;
    }
    for (int i = 0; i < 2; i++)
        dims[i]->descends = descended[i];
    return false;
}

static bool follows_elsewhere(const struct reference *write, int subscript, const struct dim *dim)
{
    for (int i = 0; i < write->rank; i++)
        if (i != subscript && poly_mentions(write->subscripts[i], dim->var))
            return true;
    return false;
}

static bool align_subscript(struct model *model, const struct statement *update, int at)
{
    struct alignment alignment = { .subscript = update->write->subscripts[at] };
    struct poly *slope, *rest;
    int count = 0;
    for (int level = 0; level < update->depth; level++) {
        struct dim *dim = update->dims[level];
        if (!poly_split(alignment.subscript, expr_var(dim->var), &slope, &rest) || !slope ||
            slope->count == 0)
            continue;
        count += ABS(poly_constant_part(slope)) == 1 ? 1 : 3;
        if (follows_elsewhere(update->write, at, dim)) {
            alignment.other = dim;
            continue;
        }
        alignment.other = alignment.replaced ? alignment.replaced : alignment.other;
        alignment.replaced = dim;
        alignment.old_value = poly_mul(poly_sub(poly_atom(expr_var(dim->var)), rest), slope);
    }
    return count == 2 && alignment.replaced && alignment.old_value &&
           try_alignment(model, &alignment);
}

void model_align(struct model *model)
{
    FOR_EACH(struct statement, update, model->statements)
        for (int at = 0; at < update->write->rank; at++)
            if (!model_failed(model) && statement_find_read(update, update->target) &&
                align_subscript(model, update, at))
                return;
}

/* Wavefronts: (time, i, j) becomes (time, slope * i + j, i). */

static bool is_swept_in_time(const struct model *model)
{
    const struct statement *first = model_statement(model, 0);
    FOR_EACH(struct statement, statement, model->statements)
        if (statement->depth != 3 || statement_common_depth(first, statement) != 3 ||
            statement->condition || statement->write->array->is_temporary ||
            reference_follows(statement->write, statement->dims[0]) ||
            statement->dims[1]->descends || statement->dims[2]->descends)
            return false;
    return true;
}

/* Whether, in one step of time, a conflict joins two points for which slope * i + j does not rise.
 * `along_rows` picks the points of one row, and else those of different rows. */
static bool has_conflict(struct model *model, bool along_rows, int slope)
{
    FOR_EACH(struct statement, from, model->statements)
        FOR_EACH(struct statement, to, model->statements) {
            isl_map *pairs =
                pairs_in_step(isl_map_copy(model_conflicts(model, from, to)), along_rows ? 2 : 1);
            int level = along_rows ? 2 : 1;
            pairs = isl_map_order_lt(pairs, isl_dim_in, level, isl_dim_out, level);
            isl_set *steps = isl_map_deltas(
                isl_map_reset_tuple_id(isl_map_reset_tuple_id(pairs, isl_dim_in), isl_dim_out));
            if (!along_rows && slope > 0)
                steps = isl_set_intersect(
                    steps, isl_set_read_from_str(
                               model->isl, arena_printf("{ [t, i, j] : %d * i + j <= 0 }", slope)));
            if (pairs_exist(isl_map_from_range(steps)))
                return true;
        }
    return false;
}

int model_skew(struct model *model)
{
    enum { MAX_SLOPE = 4 };
    if (model->statements->len == 0 || !is_swept_in_time(model) || !has_conflict(model, true, 0) ||
        !has_conflict(model, false, 0))
        return 0;
    int slope = 1;
    while (slope <= MAX_SLOPE && has_conflict(model, false, slope))
        slope++;
    struct dim *row = model_statement(model, 0)->dims[1],
               *column = model_statement(model, 0)->dims[2];
    struct poly *rise = poly_scale(poly_atom(expr_var(row->var)), slope);
    struct poly *own = poly_atom(expr_var(column->var));
    struct alignment alignment = { poly_add(own, rise), column, row, poly_sub(own, rise) };
    g_autofree struct reshaped *all = g_new(struct reshaped, model->statements->len);
    FOR_EACH(struct statement, old, model->statements) {
        struct reshaped *new = &all[old->index];
        *new = aligned(model, old, &alignment);
        new->statement.dims[1] = column;
        new->statement.dims[2] = row;
        isl_map *swap = isl_map_read_from_str(model->isl, "{ [t, i, w] -> [t, w, i] }");
        new->from_old =
            model_keep_map(model, isl_map_apply_range(isl_map_copy(new->from_old), swap));
    }
    return slope <= MAX_SLOPE && adopt(model, all) ? slope : 0;
}
