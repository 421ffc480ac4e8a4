/* Cutting groups of instances along their dependences. */
#include "compiler/affine/group.h"

struct piece *piece_new(struct model *model, struct statement *statement, isl_set *instances)
{
    if (isl_set_is_empty(instances) != isl_bool_false) {
        isl_set_free(instances);
        return NULL;
    }
    struct piece *piece = NEW(struct piece);
    piece->statement = statement;
    piece->instances = model_keep_set(model, isl_set_coalesce(instances));
    return piece;
}

static void add_piece(GPtrArray *group, struct piece *piece)
{
    if (piece)
        g_ptr_array_add(group, piece);
}

static isl_set *keep_dimension(isl_set *set, int dimension)
{
    int after = MAX(isl_set_dim(set, isl_dim_set) - dimension - 1, 0);
    set = isl_set_project_out(set, isl_dim_set, dimension + 1, after);
    return isl_set_reset_tuple_id(isl_set_project_out(set, isl_dim_set, 0, dimension));
}

isl_set *piece_values(const struct piece *piece, int level)
{
    return keep_dimension(isl_set_copy(piece->instances), level);
}

int64_t set_spread(isl_set *set, int dimension)
{
    g_autoptr(isl_set) values = keep_dimension(isl_set_copy(set), dimension);
    isl_map *pairs = isl_map_from_domain_and_range(isl_set_copy(values), isl_set_copy(values));
    g_autoptr(isl_val) most = isl_set_dim_max_val(isl_map_deltas(pairs), 0);
    bool is_known = isl_val_is_int(most) == isl_bool_true && isl_val_cmp_si(most, INT32_MAX) < 0;
    return is_known ? isl_val_get_num_si(most) + 1 : 0;
}

int64_t piece_extent(struct piece *piece, int level)
{
    if (piece->extents[level])
        return piece->extents[level];
    g_autoptr(isl_set) values = piece_values(piece, level);
    int64_t extent = set_spread(values, 0);
    if (extent == 0) {
        piece->is_unbounded[level] = true;
        for (int i = 0; i < isl_set_dim(values, isl_dim_param); i++) {
            g_autoptr(isl_id) id = isl_set_get_dim_id(values, isl_dim_param, i);
            double likely = likely_value(isl_id_get_user(id), -1);
            if (likely >= 0 && likely < INT32_MAX)
                values = isl_set_upper_bound_si(values, isl_dim_param, i, (int)likely);
        }
        extent = set_spread(values, 0);
        extent = extent ? MAX(extent, 2) : LONG_EXTENT;
    }
    return piece->extents[level] = extent;
}

double piece_volume(struct piece *piece)
{
    double volume = 1;
    for (int level = 0; level < piece->statement->depth; level++)
        volume *= (double)piece_extent(piece, level);
    return volume;
}

isl_set *set_hull(isl_set *set)
{
    return isl_set_from_basic_set(isl_set_simple_hull(isl_set_remove_divs(isl_set_copy(set))));
}

bool set_is_solid(isl_set *set)
{
    g_autoptr(isl_set) hull =
        isl_set_intersect_params(set_hull(set), isl_set_params(isl_set_copy(set)));
    return isl_set_is_subset(hull, set) == isl_bool_true;
}

bool set_is_product(isl_set *set, int first, int count)
{
    int after = MAX(isl_set_dim(set, isl_dim_set) - first - count, 0);
    isl_set *these = isl_set_eliminate(isl_set_copy(set), isl_dim_set, 0, first);
    these = isl_set_eliminate(these, isl_dim_set, first + count, after);
    isl_set *others = isl_set_eliminate(isl_set_copy(set), isl_dim_set, first, count);
    g_autoptr(isl_set) product = isl_set_intersect(these, others);
    return isl_set_is_subset(product, set) == isl_bool_true;
}

typedef isl_set *comparison(isl_pw_aff *left, isl_pw_aff *right);

static isl_set *constrain(struct model *model, isl_set *set, int dimension, comparison *compare,
                          struct expr *bound, int offset)
{
    if (!bound)
        return set;
    isl_pw_aff *coordinate = isl_pw_aff_var_on_domain(
        isl_local_space_from_space(isl_set_get_space(set)), isl_dim_set, dimension);
    isl_pw_aff *parameter = isl_pw_aff_param_on_domain_id(isl_set_universe(isl_set_get_space(set)),
                                                          model_parameter(model, bound));
    parameter = isl_pw_aff_add_constant_val(parameter, isl_val_int_from_si(model->isl, offset));
    return isl_set_intersect(set, compare(coordinate, parameter));
}

isl_set *set_between(struct model *model, isl_set *set, int dimension, struct expr *lower,
                     struct expr *upper)
{
    set = constrain(model, set, dimension, isl_pw_aff_ge_set, lower, 0);
    return constrain(model, set, dimension, isl_pw_aff_lt_set, upper, 0);
}

isl_set *set_at(struct model *model, isl_set *set, int dimension, struct expr *value)
{
    return constrain(model, set, dimension, isl_pw_aff_eq_set, value, 0);
}

isl_set *set_window(struct model *model, isl_set *set, int dimension, struct expr *first, int width)
{
    set = constrain(model, set, dimension, isl_pw_aff_ge_set, first, 0);
    return constrain(model, set, dimension, isl_pw_aff_lt_set, first, width);
}

static isl_set *unite(isl_set *all, isl_set *more)
{
    return all ? isl_set_coalesce(isl_set_union(all, more)) : more;
}

isl_set *group_parameters(GPtrArray *group)
{
    isl_set *all = NULL;
    FOR_EACH(struct piece, piece, group)
        all = unite(all, isl_set_params(isl_set_copy(piece->instances)));
    return all;
}

isl_set *group_values(GPtrArray *group, const struct axis *axis)
{
    isl_set *all = NULL;
    for (guint i = 0; i < group->len; i++)
        all = unite(all, piece_values(group->pdata[i], axis->levels[i]));
    return all;
}

isl_set *group_elements(GPtrArray *group, const struct array *array)
{
    isl_set *all = NULL;
    FOR_EACH(struct piece, piece, group)
        FOR_EACH(struct reference, reference, piece->statement->references)
            if (reference->array == array)
                all = unite(all, reference_range(reference, piece->instances));
    return all;
}

static bool is_homeless(const struct array *array)
{
    return array->is_temporary && !array->storage;
}

bool piece_is_homeless(const struct piece *piece)
{
    FOR_EACH(struct reference, reference, piece->statement->references)
        if (is_homeless(reference->array))
            return true;
    return false;
}

static isl_map *pairs_of(struct model *model, const struct piece *from, const struct piece *to,
                         bool all_conflicts)
{
    isl_map *pairs =
        (all_conflicts ? model_conflicts : model_orderings)(model, from->statement, to->statement);
    if (isl_map_plain_is_empty(pairs) == isl_bool_true)
        return isl_map_copy(pairs);
    return pairs_between(isl_map_copy(pairs), from->instances, to->instances);
}

static bool share_homeless_element(const struct piece *a, const struct piece *b)
{
    FOR_EACH(struct reference, first, a->statement->references)
        FOR_EACH(struct reference, second, b->statement->references)
            if (is_homeless(first->array) && first->array == second->array &&
                pairs_exist(
                    pairs_between(pairs_overlapping(first, second), a->instances, b->instances)))
                return true;
    return false;
}

static bool must_precede(struct model *model, const struct piece *from, const struct piece *to)
{
    return share_homeless_element(from, to) || pairs_exist(pairs_of(model, from, to, false));
}

/* Adds a piece, joined with those of its statement with which it makes a convex set. */
static void merge_into(struct model *model, GPtrArray *group, struct piece *piece)
{
    FOR_EACH(struct piece, other, group) {
        if (other->statement != piece->statement)
            continue;
        g_autoptr(isl_set) both =
            unite(isl_set_copy(other->instances), isl_set_copy(piece->instances));
        struct piece *joined = isl_set_n_basic_set(both) == 1
                                   ? piece_new(model, piece->statement, g_steal_pointer(&both))
                                   : NULL;
        if (joined) {
            g_ptr_array_remove(group, other);
            merge_into(model, group, joined);
            return;
        }
    }
    g_ptr_array_add(group, piece);
}

GPtrArray *group_merge(struct model *model, GPtrArray *group)
{
    GPtrArray *merged = g_ptr_array_new();
    FOR_EACH(struct piece, piece, group)
        merge_into(model, merged, piece);
    return merged;
}

GPtrArray *group_distribute(struct model *model, GPtrArray *group)
{
    guint count = group->len;
    g_autofree bool *reaches = g_new0(bool, (size_t)count *count + 1);
    for (guint a = 0; a < count; a++)
        for (guint b = 0; b < count; b++)
            reaches[a * count + b] =
                a == b || must_precede(model, group->pdata[a], group->pdata[b]);
    for (guint via = 0; via < count; via++)
        for (guint a = 0; a < count; a++)
            for (guint b = 0; b < count; b++)
                reaches[a * count + b] |= reaches[a * count + via] && reaches[via * count + b];

    GPtrArray *clusters = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autofree bool *placed = g_new0(bool, count + 1);
    for (guint next = 0; next < count;) {
        bool is_ready = !placed[next];
        for (guint a = 0; a < count; a++)
            is_ready &= placed[a] || !reaches[a * count + next] || reaches[next * count + a];
        if (!is_ready) {
            next++;
            continue;
        }
        GPtrArray *cluster = g_ptr_array_new();
        for (guint a = 0; a < count; a++)
            if (!placed[a] && reaches[a * count + next]) {
                placed[a] = true;
                g_ptr_array_add(cluster, group->pdata[a]);
            }
        g_ptr_array_add(clusters, cluster);
        next = 0;
    }
    return clusters;
}

struct axis_search {
    struct model *model;
    GPtrArray *group;
    bool parallel;
    struct axis axis; /* a level is -1 until it is chosen */
    int attempts_left;
};

/* A temporary without storage is one variable, so each copy must stay within one cut. */
static bool keeps_temporaries(const struct piece *piece, int level)
{
    FOR_EACH(struct reference, reference, piece->statement->references) {
        const struct array *array = reference->array;
        bool is_key = false;
        for (int i = 0; i < array->key_count; i++)
            is_key |= array->keys[i] == piece->statement->dims[level];
        if (is_homeless(array) && !is_key)
            return false;
    }
    return true;
}

static bool is_broken(struct axis_search *search, guint from, guint to)
{
    struct piece *source = search->group->pdata[from], *sink = search->group->pdata[to];
    int from_level = search->axis.levels[from], to_level = search->axis.levels[to];
    bool is_strict = search->parallel;
    FOR_EACH(struct reference, reference, source->statement->references)
        if (is_homeless(reference->array) && statement_uses(sink->statement, reference->array) &&
            source->statement->dims[from_level] != sink->statement->dims[to_level])
            return true;
    g_autoptr(isl_map) pairs = pairs_of(search->model, source, sink, is_strict);
    for (int rises = 0; rises < 2; rises++)
        if ((is_strict || rises == search->axis.descends) &&
            pairs_exist((rises ? isl_map_order_lt : isl_map_order_gt)(
                isl_map_copy(pairs), isl_dim_in, from_level, isl_dim_out, to_level)))
            return true;
    return false;
}

static bool choose_levels(struct axis_search *search, guint at, int level, const struct dim *hint)
{
    int *levels = search->axis.levels;
    if (search->attempts_left-- <= 0 || !keeps_temporaries(search->group->pdata[at], level))
        return false;
    levels[at] = level;
    bool holds = true;
    guint next = search->group->len;
    for (guint other = 0; holds && other < search->group->len; other++)
        if (levels[other] >= 0)
            holds = !is_broken(search, at, other) && (other == at || !is_broken(search, other, at));
        else
            next = MIN(next, other);
    if (holds && next == search->group->len)
        return true;
    if (holds) {
        const struct statement *statement = ((struct piece *)search->group->pdata[next])->statement;
        int shared = statement_find_dim(statement, hint);
        if (shared >= 0 && choose_levels(search, next, shared, hint))
            return true;
        for (int choice = statement->depth - 1; choice >= 0; choice--)
            if (choice != shared && choose_levels(search, next, choice, hint))
                return true;
    }
    levels[at] = -1;
    return false;
}

bool group_find_axis(struct model *model, GPtrArray *group, const struct piece *piece, int level,
                     bool parallel, struct axis *axis)
{
    const struct dim *dim = piece->statement->dims[level];
    *axis = (struct axis){ arena_alloc(group->len * sizeof(int)), !parallel && dim->descends };
    struct axis_search search = { model, group, parallel, *axis, 8 * (int)group->len };
    guint first = 0;
    for (guint i = 0; i < group->len; i++) {
        axis->levels[i] = -1;
        if (group->pdata[i] == piece)
            first = i;
    }
    return choose_levels(&search, first, level, dim);
}

static isl_set *slice(struct model *model, const struct piece *piece, int level, struct expr *lower,
                      struct expr *upper, isl_set *context)
{
    isl_set *all = isl_set_intersect_params(isl_set_copy(piece->instances), isl_set_copy(context));
    return upper ? set_between(model, all, level, lower, upper) : set_at(model, all, level, lower);
}

GPtrArray *group_slice(struct model *model, GPtrArray *group, const struct axis *axis,
                       struct expr *lower, struct expr *upper, isl_set *context)
{
    GPtrArray *strip = g_ptr_array_new();
    for (guint i = 0; i < group->len; i++) {
        struct piece *piece = group->pdata[i];
        add_piece(strip, piece_new(model, piece->statement,
                                   slice(model, piece, axis->levels[i], lower, upper, context)));
    }
    return strip;
}

/* Whether some piece has its axis in the same subscript of the same written array as the dim. */
static bool shares_subscript(GPtrArray *group, const struct axis *axis,
                             const struct reference *reference, const struct dim *dim)
{
    for (guint i = 0; i < group->len; i++) {
        const struct statement *statement = ((struct piece *)group->pdata[i])->statement;
        FOR_EACH(struct reference, other, statement->references)
            for (int at = 0; other->array == reference->array && at < reference->rank; at++)
                if (poly_mentions(reference->subscripts[at], dim->var) &&
                    poly_mentions(other->subscripts[at], statement->dims[axis->levels[i]]->var))
                    return true;
    }
    return false;
}

static bool is_tied(GPtrArray *group, const struct axis *axis, guint at, int level)
{
    struct piece *piece = group->pdata[at];
    const struct statement *statement = piece->statement;
    if (level == axis->levels[at] || piece_extent(piece, level) == 1)
        return false;
    FOR_EACH(struct reference, reference, statement->references)
        if (reference->array->is_written &&
            shares_subscript(group, axis, reference, statement->dims[level]))
            return true;
    g_autoptr(isl_set) plane = isl_set_copy(piece->instances);
    for (int other = 0; other < statement->depth; other++)
        if (other != level && other != axis->levels[at])
            plane = isl_set_eliminate(plane, isl_dim_set, other, 1);
    return !set_is_product(plane, level, 1);
}

GPtrArray *group_slice_and_split(struct model *model, GPtrArray *group, const struct axis *axis,
                                 struct expr *lower, struct expr *upper, isl_set *context)
{

    GPtrArray *strip = g_ptr_array_new();
    for (guint i = 0; i < group->len; i++) {
        struct piece *piece = group->pdata[i];
        g_autoptr(GPtrArray) parts = g_ptr_array_new();
        add_piece(parts, piece_new(model, piece->statement,
                                   slice(model, piece, axis->levels[i], lower, upper, context)));
        for (int level = 0; level < piece->statement->depth; level++) {
            if (!is_tied(group, axis, i, level))
                continue;
            g_autoptr(GPtrArray) whole = g_steal_pointer(&parts);
            parts = g_ptr_array_new();
            FOR_EACH(struct piece, part, whole) {
                isl_set *sides[] = {
                    set_between(model, isl_set_copy(part->instances), level, NULL, lower),
                    slice(model, part, level, lower, upper, context),
                    constrain(model, isl_set_copy(part->instances), level, isl_pw_aff_ge_set,
                              upper ? upper : lower, upper ? 0 : 1),
                };
                for (size_t side = 0; side < G_N_ELEMENTS(sides); side++)
                    add_piece(parts, piece_new(model, piece->statement, sides[side]));
            }
        }
        g_ptr_array_extend(strip, parts, NULL, NULL);
    }
    return strip;
}
