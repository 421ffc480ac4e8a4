/* New temporaries that remove the dependences which come from reusing memory. */
#include "compiler/affine/simplify.h"

/* Privatization: `row` becomes a temporary in
 *
 *     for (i...) {
 *         for (j...) { row[j] = 0; for (k...) row[j] += a[i][k] * b[k][j]; }
 *         for (j...) a[i][j] = row[j];
 *     } */

/* Whether each access follows one by `setter` to its element, in one iteration of `depth` loops. */
static bool is_set_first(GPtrArray *accesses, const struct statement *setter, int depth)
{
    FOR_EACH(struct reference, access, accesses) {
        if (access == setter->write)
            continue;
        isl_map *pairs = pairs_in_step(pairs_overlapping(setter->write, access), depth);
        g_autoptr(isl_set) set_first =
            isl_map_range(pairs_in_order(pairs, setter, access->statement));
        if (isl_set_is_subset(access->statement->domain, set_first) != isl_bool_true)
            return false;
    }
    return true;
}

static struct expr *private_lvalue(struct var *copy, struct expr *lvalue)
{
    if (var_is_register(copy))
        return expr_var(copy);
    struct address address = address_of_lvalue(lvalue, NULL);
    struct poly *offset = poly_divide(address.offset, poly_constant(lvalue->type->size));
    return expr_index(expr_cast(type_pointer(lvalue->type), expr_address(expr_var(copy))),
                      poly_to_expr(offset, type_index()));
}

static void privatize(struct model *model, GPtrArray *accesses, struct statement *setter, int depth)
{
    struct expr *original = setter->target;
    bool is_scalar = true;
    FOR_EACH(struct reference, access, accesses)
        is_scalar &= access->lvalue == original && setter->depth == depth;
    struct var *copy =
        var_new("private", is_scalar ? original->type : type_array(original->type, -1));
    model_add_temporary(model, copy, depth, setter->dims);

    struct statement leave = *setter;
    FOR_EACH(struct reference, access, accesses) {
        statement_replace(access->statement, access->lvalue, private_lvalue(copy, access->lvalue));
        leave.positions[depth] =
            MAX(leave.positions[depth], access->statement->positions[depth] + POSITION_GAP / 2);
    }
    leave.value = setter->target;
    isl_map *overwritten =
        pairs_in_order(pairs_overlapping(setter->write, setter->write), setter, setter);
    isl_set *last = isl_set_subtract(isl_set_copy(setter->domain), isl_map_domain(overwritten));
    model_add_statement(model, &leave, isl_set_coalesce(last));
    model_find_references(model);
}

/* Whether the iterations of a loop put their results in different places, unlike steps in time. */
static bool spreads_results(const struct model *model, const struct dim *dim)
{
    FOR_EACH(struct statement, statement, model->statements)
        if (!statement->write->array->is_temporary && reference_follows(statement->write, dim))
            return true;
    return false;
}

static void privatize_array(struct model *model, const struct array *array)
{
    g_autoptr(GPtrArray) accesses = g_ptr_array_new();
    struct statement *setter = NULL;
    int depth = MODEL_MAX_DEPTH;
    FOR_EACH(struct statement, statement, model->statements)
        FOR_EACH(struct reference, access, statement->references)
            if (access->array == array) {
                g_ptr_array_add(accesses, access);
                setter = setter ? setter : statement;
                depth = MIN(depth, statement_common_depth(setter, statement));
                for (int i = 0; i < depth; i++)
                    if (reference_follows(access, statement->dims[i]))
                        depth = i;
            }
    if (depth > 0 && accesses->len > 1 && spreads_results(model, setter->dims[depth - 1]) &&
        setter->write->array == array && !setter->condition &&
        is_set_first(accesses, setter, depth))
        privatize(model, accesses, setter, depth);
}

void model_privatize(struct model *model)
{
    g_autoptr(GPtrArray) arrays = g_ptr_array_copy(model->arrays, NULL, NULL);
    FOR_EACH(struct array, array, arrays)
        if (!model_failed(model) && array->is_written && !array->is_temporary && array->tables == 0)
            privatize_array(model, array);
}

/* Snapshots: in
 *
 *     for (k...) for (i...) for (j...) d[i][j] = min(d[i][j], d[i][k] + d[k][j]);
 *
 * the sweep over j reads the old d[i][k] up to j == k, and the new one after that. Each of the two
 * parts reads a copy that is taken just before it. Later values of k then need not wait for the
 * readers of this one, and the nest can be blocked like a product. */

struct snapshot {
    struct expr *operand;
    int level;       /* of the loop along which the operand is the same element */
    isl_set *before; /* the instances that read it before the sweep overwrites it */
};

/* The instances that differ only at `level`. */
static isl_map *in_one_sweep(isl_map *pairs, int depth, int level)
{
    for (int i = 0; i < depth; i++)
        if (i != level)
            pairs = isl_map_equate(pairs, isl_dim_in, i, isl_dim_out, i);
    return pairs;
}

static bool find_snapshot(struct model *model, const struct statement *update,
                          const struct reference *read, struct snapshot *snapshot)
{
    int level = update->depth - 1;
    while (level >= 0 && reference_follows(read, update->dims[level]))
        level--;
    if (level < 0 || !reference_follows(update->write, update->dims[level]))
        return false;
    FOR_EACH(struct statement, other, model->statements)
        if (other != update && statement_common_depth(other, update) > level)
            return false;

    /* Within the loop at `level`, one instance of the reader's own sweep overwrites the operand. */
    g_autoptr(isl_map) writers = pairs_in_step(pairs_overlapping(read, update->write), level);
    g_autoptr(isl_map) own = in_one_sweep(isl_map_copy(writers), update->depth, level);
    if (isl_map_is_empty(writers) != isl_bool_false ||
        isl_map_is_equal(writers, own) != isl_bool_true ||
        isl_map_is_single_valued(writers) != isl_bool_true)
        return false;
    isl_map *writer_first = pairs_in_order(isl_map_reverse(isl_map_copy(writers)), update, update);
    isl_set *before = isl_set_subtract(isl_set_copy(update->domain), isl_map_range(writer_first));
    *snapshot =
        (struct snapshot){ read->lvalue, level, model_keep_set(model, isl_set_coalesce(before)) };
    return true;
}

/* Adds the statement that copies the operand for the given instances, and returns the copy. */
static struct expr *add_copy(struct model *model, const struct statement *update,
                             const struct snapshot *snapshot, isl_set *readers)
{
    struct statement copy = *update;
    int level = snapshot->level;
    copy.depth--;
    copy.positions[level] -= POSITION_GAP / 4;
    for (int i = level; i < copy.depth; i++)
        copy.dims[i] = update->dims[i + 1];
    struct var *var = var_new("snapshot", snapshot->operand->type);
    model_add_temporary(model, var, copy.depth, copy.dims);
    copy.target = expr_var(var);
    copy.value = snapshot->operand;
    model_add_statement(model, &copy,
                        isl_set_project_out(isl_set_copy(readers), isl_dim_set, level, 1));
    return copy.target;
}

/* Adds the update for the given instances, split by each snapshot in turn, outermost first. */
static void add_parts(struct model *model, struct statement update, isl_set *instances,
                      const struct snapshot *snapshots, int count)
{
    if (count == 0) {
        model_add_statement(model, &update, isl_set_copy(instances));
        return;
    }
    for (int after = 0; after < 2; after++) {
        g_autoptr(isl_set) part = isl_set_coalesce((after ? isl_set_subtract : isl_set_intersect)(
            isl_set_copy(instances), isl_set_copy(snapshots->before)));
        struct statement reader = update;
        reader.positions[snapshots->level] += after * POSITION_GAP / 2;
        struct expr *copy = add_copy(model, &reader, snapshots, part);
        reader.value = expr_replace(reader.value, snapshots->operand, copy);
        add_parts(model, reader, part, snapshots + 1, count - 1);
    }
}

static bool snapshot_statement(struct model *model, struct statement *update)
{
    struct snapshot snapshots[2];
    int count = 0;
    if (!statement_can_speculate(model, update) || !statement_find_read(update, update->target))
        return false;
    FOR_EACH(struct reference, read, update->reads) {
        if (read->array != update->write->array || read->lvalue == update->target)
            continue;
        if (count == 2 || !find_snapshot(model, update, read, &snapshots[count]))
            return false;
        count++;
    }
    if (count == 0 || (count == 2 && snapshots[0].level == snapshots[1].level))
        return false;
    if (count == 2 && snapshots[0].level > snapshots[1].level) {
        struct snapshot inner = snapshots[0];
        snapshots[0] = snapshots[1];
        snapshots[1] = inner;
    }
    g_ptr_array_remove(model->statements, update);
    add_parts(model, *update, update->domain, snapshots, count);
    model_find_references(model);
    return true;
}

void model_snapshot_operands(struct model *model)
{
    g_autoptr(GPtrArray) originals = g_ptr_array_copy(model->statements, NULL, NULL);
    FOR_EACH(struct statement, statement, originals)
        if (!model_failed(model))
            snapshot_statement(model, statement);
}
