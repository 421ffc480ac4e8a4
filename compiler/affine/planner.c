/* Schedules products, factorizations, solves, convolutions, path problems and stencils.
 *
 * The planner takes a group of instances apart until each part suits a kernel. It distributes the
 * group into its strongly connected parts, and for each part takes the first step that applies:
 *
 *   product   one update whose sums are independent becomes a register-tiled kernel
 *   expand    temporaries get memory, a strip at a time, so that their users can be distributed
 *   time      a time loop around a stencil is cut into skewed tiles, which follow one another
 *             through the arrays on different cores
 *   block     a strip of a serial axis is split into what depends on the strip itself and what does
 *             not; in a factorization these are the diagonal block, the panels and the product
 *   threads   a parallel axis is shared among the cores
 *   sweep     several values of a parallel axis run side by side
 *   loop      one value of an axis at a time
 *
 * Every step is checked against the dependences of the very instances that it moves, and no sum of
 * floating-point values changes its order. */
#include "compiler/affine/planner.h"

#include "compiler/affine/simplify.h"
#include "compiler/plan/cost.h"

enum {
    SERIAL_BLOCK = 16,  /* the same where what remains has no parallel axis */
    PANEL_GRAIN = 64,   /* values of a parallel axis whose panel of a block stays in cache */
    STREAMS = 8,        /* rows that the hardware prefetches well at once */
    MIN_SUM_LENGTH = 8, /* shorter sums are left to the general planner */
    MIN_VOLUME = 2048,  /* and so are smaller nests */
    MIN_CYCLES = 20000, /* below this, at run time, the original code runs */
    MIN_RUN_TIME_EXTENT = 4,
    MAX_JAMMED_CYCLES = 12, /* costlier terms gain nothing from overlapping their sums */
    MAX_CONVEX_PARTS = 2,
    MAX_KERNELS = 12, /* bounds the size of the code, and the time to compile it */
};

/* A loop that only repeats the sums inside it, such as a time loop, stays outermost. */
static bool try_repetition(const struct site *site, GPtrArray *group, struct piece *main)
{
    int level = outermost_level(main);
    if (level == main->statement->depth || piece_sum_length(main) <= piece_extent(main, level))
        return false;
    FOR_EACH(struct reference, reference, main->statement->references)
        if (reference_follows(reference, main->statement->dims[level]))
            return false;
    return try_each_value(site, group, main, level);
}

/* Products */

static bool try_product(const struct site *site, GPtrArray *group, struct piece *main)
{
    struct planner *planner = site->planner;
    struct product_shape shape;
    if (group->len > 1 || planner->kernels_left == 0 ||
        !product_find_shape(planner, main, &shape) || !product_is_ready(planner, main, &shape))
        return false;
    if (shape.batch >= 0)
        return try_each_value(site, group, main, shape.batch);
    planner->kernels_left--;
    planner->has_product = true;
    planner->is_blocked = true;
    planner_serve(planner, group);
    product_emit(site, main, &shape);
    return true;
}

/* Blocking */

static bool try_block_along(const struct site *site, GPtrArray *group, struct piece *main,
                            int level, int64_t size)
{
    struct model *model = site->planner->model;
    struct axis axis;
    if (piece_extent(main, level) <= 2 * size ||
        !group_find_axis(model, group, main, level, false, &axis))
        return false;
    struct strips strips = serial_strips(site, group, &axis, size);
    g_autoptr(GPtrArray) strip = group_slice_and_split(model, group, &axis, strips.lower,
                                                       strips.upper, strips.inside.context);
    g_autoptr(GPtrArray) clusters = group_distribute(model, strip);
    int parts = 0;
    FOR_EACH(GPtrArray, cluster, clusters) {
        bool has_main = false;
        FOR_EACH(struct piece, piece, cluster)
            has_main |= piece->statement == main->statement;
        parts += has_main;
    }
    if (parts < 2)
        return false;
    block_append(site->block, strips.code);
    site->planner->is_blocked = true;
    site->planner->has_pivot |= size == 1;
    axis_note(site, group, &axis, size > 1 ? "tile" : "split");
    FOR_EACH(GPtrArray, cluster, clusters)
        plan_group(&strips.inside, cluster);
    return true;
}

/* Strips of the sums come first, since each is then one stretch of a product. */
static bool try_blocking(const struct site *site, GPtrArray *group, struct piece *main,
                         int64_t size)
{
    if (piece_sum_length(main) < MIN_SUM_LENGTH || site->planner->kernels_left == 0)
        return false;
    for (int sums = 1; sums >= 0; sums--)
        for (int level = 0; level < main->statement->depth; level++)
            if (piece_sums_along(main, level) == sums &&
                try_block_along(site, group, main, level, size))
                return true;
    return false;
}

/* Threads and sweeps */

static bool try_threads(const struct site *site, GPtrArray *group, struct piece *main)
{
    struct planner *planner = site->planner;
    struct axis axis;
    if (!may_fork(site, main) ||
        (!find_parallel_axis(planner->model, group, main, 2 * INNER_BLOCK + 1, &axis) &&
         !find_parallel_axis(planner->model, group, main, 2, &axis)))
        return false;
    struct product_shape shape;
    int lanes = sweep_vector_lanes(planner, group, &axis);
    bool is_panel = product_find_shape(planner, main, &shape);
    bool is_short = piece_extent(group->pdata[0], axis.levels[0]) <= 2 * INNER_BLOCK;
    int64_t unit = lanes ? (int64_t)lanes * SWEEP_VECTORS : is_short ? 1 : SWEEP_SCALARS;
    int64_t size = is_panel ? MAX(PANEL_GRAIN, unit) : 0;
    plan_strips(site, group, &axis, parallel_strips(site, group, &axis, size, unit));
    return true;
}

static bool reads_matrix(const struct statement *statement)
{
    FOR_EACH(struct reference, read, statement->reads)
        if (read->rank > 1 || !read->elements)
            return true;
    return false;
}

static void sweep(const struct site *site, GPtrArray *group, struct piece *main, int lane_level,
                  const struct axis *axis, int lanes)
{
    struct planner *planner = site->planner;
    for (int level = 0; level < main->statement->depth; level++) {
        struct axis other;
        if (level == lane_level || piece_extent(main, level) == 1)
            continue;
        /* Other independent work goes outside, where it does not come between a sum's terms. */
        if (!piece_sums_along(main, level) &&
            group_find_axis(planner->model, group, main, level, true, &other)) {
            plan_strips(site, group, &other, serial_strips(site, group, &other, 1));
            return;
        }
        /* A matrix that is read once is read along its rows, a few at a time. */
        if (group->len == 1 && lanes > 1 && reads_matrix(main->statement) &&
            piece_sum_length(main) > 8 * (int64_t)STREAMS && piece_extent(main, level) > STREAMS &&
            piece_extent(main, lane_level) > 2 * (int64_t)lanes * SWEEP_VECTORS &&
            group_find_axis(planner->model, group, main, level, false, &other)) {
            plan_strips(site, group, &other, serial_strips(site, group, &other, STREAMS));
            return;
        }
    }
    bool is_dots = lanes == 1 && group->len == 1 && dots_emit(site, main, lane_level);
    if (!is_dots)
        sweep_emit(site, group, axis, lanes);
    axis_note(site, group, axis, lanes > 1 || is_dots ? "vectorize" : "unroll-and-jam");
    planner_serve(planner, group);
}

static bool try_sweep(const struct site *site, GPtrArray *group, struct piece *main)
{
    struct planner *planner = site->planner;
    int innermost = innermost_level(main), jam_level = -1;
    struct axis axis, jam_axis;
    for (int level = innermost; level >= 0; level--) {
        if (piece_extent(main, level) == 1 || piece_sums_along(main, level) ||
            !group_find_axis(planner->model, group, main, level, true, &axis) ||
            !sweep_is_possible(group, &axis))
            continue;
        int lanes = sweep_vector_lanes(planner, group, &axis);
        if (lanes > 0) {
            sweep(site, group, main, level, &axis, lanes);
            return true;
        }
        if (jam_level < 0) {
            jam_level = level;
            jam_axis = axis;
        }
    }
    /* The C compiler vectorizes an integer sum along its own terms. */
    if (jam_level < 0 || !piece_sums_along(main, innermost) ||
        main->statement->target->type->kind != TYPE_FLOAT ||
        cost_of_expr(main->statement->value) > MAX_JAMMED_CYCLES)
        return false;
    sweep(site, group, main, jam_level, &jam_axis, 1);
    return true;
}

/* Whether the innermost loop carries no conflict that ends at the piece. */
static bool inner_loop_is_free(const struct site *site, struct piece *main, int innermost)
{
    struct model *model = site->planner->model;
    FOR_EACH(struct statement, other, model->statements) {
        if (statement_common_depth(main->statement, other) <= innermost)
            continue;
        isl_map *pairs = isl_map_copy(model_conflicts(model, other, main->statement));
        pairs =
            pairs_in_step(isl_map_intersect_range(pairs, isl_set_copy(main->instances)), innermost);
        isl_map *within = pairs_in_step(isl_map_copy(pairs), innermost + 1);
        if (pairs_exist(isl_map_subtract(pairs, within)))
            return false;
    }
    return true;
}

/* Steps into the outermost loop, where that may free the inner ones. If one row or column is what
 * ties the innermost, that is split off. */
static bool try_loop(const struct site *site, GPtrArray *group, struct piece *main)
{
    int level = outermost_level(main), innermost = innermost_level(main);
    bool is_small_chain = innermost >= 0 && piece_sums_along(main, innermost) &&
                          piece_volume(main) <= (double)INNER_BLOCK * INNER_BLOCK * INNER_BLOCK;
    if (level >= innermost || is_small_chain)
        return false;
    return (!piece_sums_along(main, innermost) && piece_extent(main, innermost) > 2 * INNER_BLOCK &&
            !inner_loop_is_free(site, main, innermost) &&
            try_block_along(site, group, main, level, 1)) ||
           try_each_value(site, group, main, level);
}

static void plan_cluster(const struct site *outer, GPtrArray *group)
{
    struct model *model = outer->planner->model;
    struct site site = where_occupied(outer, group);
    if (model_failed(model))
        return;

    struct piece *main = heaviest(group);
    struct axis axis;
    if (try_repetition(&site, group, main) || try_product(&site, group, main) ||
        try_expansion(&site, group, main) || try_time_tiles(&site, group, main) ||
        try_blocking(&site, group, main, OUTER_BLOCK) || try_threads(&site, group, main))
        return;
    bool has_lanes = find_parallel_axis(model, group, main, 2, &axis);
    if (try_blocking(&site, group, main, has_lanes ? INNER_BLOCK : SERIAL_BLOCK))
        return;
    /* Only blocking has a use for the cuts that earlier strips made. */
    g_autoptr(GPtrArray) whole = group_merge(model, group);
    main = heaviest(whole);
    if (!try_sweep(&site, whole, main) && !try_loop(&site, whole, main))
        sweep_emit(&site, whole, NULL, 1);
}

/* Whether a loop, which is not a plain sum's, has each iteration wait for the previous one. */
static bool is_recurrence(struct model *model, GPtrArray *cluster)
{
    struct piece *main = heaviest(cluster);
    int inner = innermost_level(main);
    struct axis axis;
    bool is_inner_of_two =
        inner > 0 && outermost_level(main) == inner - 1 && piece_extent(main, inner) >= INNER_BLOCK;
    bool keeps_each_result = false;
    FOR_EACH(struct piece, piece, cluster) {
        const struct statement *statement = piece->statement;
        keeps_each_result |= is_inner_of_two &&
                             statement_find_dim(statement, main->statement->dims[inner]) >= 0 &&
                             !statement->write->array->is_temporary &&
                             reference_follows(statement->write, statement->dims[inner]);
    }
    return keeps_each_result && !group_find_axis(model, cluster, main, inner, true, &axis);
}

static bool is_inside(GPtrArray *cluster, const struct dim *dim)
{
    FOR_EACH(struct piece, piece, cluster)
        if (statement_find_dim(piece->statement, dim) < 0)
            return false;
    return true;
}

/* Recurrences stay together with the rest of the loop around them, whose rows they share. Gives how
 * many clusters it has planned, from `first` on. */
static guint plan_recurrences(const struct site *site, GPtrArray *clusters, guint first)
{
    struct piece *lead = heaviest(clusters->pdata[first]);
    int level = outermost_level(lead);
    g_autoptr(GPtrArray) run = g_ptr_array_new();
    bool has_recurrence = false;
    guint end = first;
    for (; level < lead->statement->depth && end < clusters->len &&
           is_inside(clusters->pdata[end], lead->statement->dims[level]);
         end++) {
        has_recurrence =
            has_recurrence || is_recurrence(site->planner->model, clusters->pdata[end]);
        g_ptr_array_extend(run, clusters->pdata[end], NULL, NULL);
    }
    if (!has_recurrence)
        return 0;
    struct site inner = where_occupied(site, run);
    return try_recurrences(&inner, run, heaviest(run), level) ? end - first : 0;
}

void plan_group(const struct site *site, GPtrArray *group)
{
    struct model *model = site->planner->model;
    g_autoptr(GPtrArray) clusters = group_distribute(model, group);
    for (guint i = 0; i < clusters->len && !model_failed(model);) {
        guint planned = site->in_parallel ? 0 : plan_recurrences(site, clusters, i);
        if (planned == 0 && clusters->len > 1)
            piece_note(site, heaviest(clusters->pdata[i]), "distribute");
        if (planned == 0)
            plan_cluster(site, clusters->pdata[i]);
        i += MAX(planned, 1);
    }
}

/* A domain with a few convex parts, such as that of `if (i != k)`, gives a piece for each. */
static GPtrArray *all_instances(struct model *model)
{
    GPtrArray *group = g_ptr_array_new();
    FOR_EACH(struct statement, statement, model->statements) {
        g_autoptr(isl_set) domain = isl_set_make_disjoint(isl_set_copy(statement->domain));
        isl_basic_set_list *parts = isl_set_get_basic_set_list(domain);
        int count = isl_basic_set_list_size(parts);
        for (int i = 0; i < (count <= MAX_CONVEX_PARTS ? count : 1); i++) {
            isl_set *part = count <= MAX_CONVEX_PARTS
                                ? isl_set_from_basic_set(isl_basic_set_list_get_at(parts, i))
                                : isl_set_copy(domain);
            struct piece *piece = piece_new(model, statement, part);
            if (piece)
                g_ptr_array_add(group, piece);
        }
        isl_basic_set_list_free(parts);
    }
    return group;
}

static bool reads_beside_target(const struct statement *statement)
{
    FOR_EACH(struct reference, read, statement->reads)
        if (read->array == statement->write->array && read->lvalue != statement->target)
            return true;
    return false;
}

/* Whether any statement in a nest may depend on its own earlier instances, or rewrites its target.
 * Otherwise the general planner does all that can be done. */
static bool has_nested_chain(const struct model *model)
{
    FOR_EACH(struct statement, statement, model->statements) {
        bool chains = statement_is_update(statement) || reads_beside_target(statement);
        for (int level = 0; level < statement->depth; level++)
            chains |= !reference_follows(statement->write, statement->dims[level]);
        if (statement->depth >= 2 && chains)
            return true;
    }
    return false;
}

/* A long sum; a long loop that rewrites the target; or an update in place, such as one step of an
 * elimination, whose loops only the exact dependences can free. */
static bool is_worth_planning(const struct planner *planner, GPtrArray *group, struct piece *main)
{
    if (!main || main->statement->depth < 2 || (!planner->force && piece_volume(main) < MIN_VOLUME))
        return false;
    FOR_EACH(struct piece, piece, group) {
        const struct reference *write = piece->statement->write;
        int64_t repeats = 1;
        for (int level = 0; level < piece->statement->depth; level++)
            if (piece_sums_along(piece, level))
                repeats = MIN(repeats * piece_extent(piece, level), INT32_MAX);
        if (piece_volume(piece) >= piece_volume(main) && repeats >= MIN_SUM_LENGTH &&
            pairs_exist(pairs_in_order(pairs_overlapping(write, write), piece->statement,
                                       piece->statement)))
            return true;
    }
    return reads_beside_target(main->statement);
}

/* Enough work, and no dim so short that a kernel would be mostly padding. */
static struct expr *worthwhile_at_run_time(const struct site *site, struct piece *main)
{
    struct expr *cycles = cost_at_run_time(site->planner->model->tree);
    struct expr *enough =
        expr_binary(OP_GE, cycles, expr_cast(cycles->type, index_constant(MIN_CYCLES)));
    struct product_shape shape;
    if (!product_find_shape(site->planner, main, &shape))
        return enough;
    int levels[] = { shape.row, shape.column };
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++)
        enough = expr_binary(
            OP_LOGICAL_AND, enough,
            expr_binary_int(OP_GE, extent_at_run_time(site, main, levels[i]), MIN_RUN_TIME_EXTENT));
    return enough;
}

struct stmt *plan_model(struct planner *planner, struct expr **worthwhile)
{
    struct model *model = planner->model;
    if (!has_nested_chain(model))
        return NULL;
    model_privatize(model);
    model_simplify(model);
    model_coalesce_sums(model);
    model_extend_budget(model);
    model_untile(model);
    model_align(model);
    model_snapshot_operands(model);
    int slope = model_skew(model);
    g_autoptr(GPtrArray) group = all_instances(model);
    struct piece *main = heaviest(group);
    if (model_failed(model) || !is_worth_planning(planner, group, main))
        return NULL;

    g_autoptr(isl_set) anything = isl_set_universe(isl_space_params_alloc(model->isl, 0));
    struct site site = { planner, stmt_block(model->tree->loc), anything, false };
    planner->kernels_left = MAX_KERNELS;
    *worthwhile = worthwhile_at_run_time(&site, main);
    if (slope == 0)
        plan_group(&site, group);
    else if (!try_wavefronts(&site, group, main, slope))
        return NULL;
    return g_hash_table_contains(planner->served, main->statement) ? site.block : NULL;
}
