/* Schedules nests of sums: products, factorizations, solves, convolutions and path problems.
 *
 * The planner takes a group of instances apart until each part suits a kernel. It distributes the
 * group into its strongly connected parts, and for each part takes the first step that applies:
 *
 *   product   one update whose sums are independent becomes a register-tiled kernel
 *   expand    temporaries get memory, a strip at a time, so that their users can be distributed
 *   block     a strip of a serial axis is split into what depends on the strip itself and what does
 *             not; in a factorization these are the diagonal block, the panels and the product
 *   threads   a parallel axis is shared among the cores
 *   sweep     several values of a parallel axis run side by side
 *   loop      one value of an axis at a time
 *
 * Every step is checked against the dependences of the very instances that it moves, and no sum of
 * floating-point values changes its order. */
#include "compiler/affine/contraction.h"

#include "compiler/affine/simplify.h"
#include "compiler/plan/cost.h"

enum {
    OUTER_BLOCK = 256,
    INNER_BLOCK = 32,   /* below this a sweep is as good as a product */
    SERIAL_BLOCK = 16,  /* the same where what remains has no parallel axis */
    PANEL_GRAIN = 64,   /* values of a parallel axis whose panel of a block stays in cache */
    STREAMS = 8,        /* rows that the hardware prefetches well at once */
    MIN_SUM_LENGTH = 8, /* shorter sums are left to the general planner */
    MIN_VOLUME = 2048,  /* and so are smaller nests */
    MIN_CYCLES = 20000, /* below this, at run time, the original code runs */
    MIN_RUN_TIME_EXTENT = 4,
    MAX_JAMMED_CYCLES = 12, /* costlier terms gain nothing from overlapping their sums */
    MIN_STRIPS = 8,         /* with fewer, too much of the work is in the panels */
    MAX_CONVEX_PARTS = 2,
    MAX_KERNELS = 12, /* bounds the size of the code, and the time to compile it */
    MAX_EXPANDED_BYTES = 2 << 20,
};

static void plan_group(const struct site *site, GPtrArray *group);

bool statement_is_update(const struct statement *statement)
{
    return statement->condition || statement_find_read(statement, statement->target);
}

bool piece_sums_along(struct piece *piece, int level)
{
    return !reference_follows(piece->statement->write, piece->statement->dims[level]) &&
           piece_extent(piece, level) > 1;
}

int64_t piece_sum_length(struct piece *piece)
{
    int64_t length = 1;
    for (int level = 0; level < piece->statement->depth; level++)
        if (statement_is_update(piece->statement) && piece_sums_along(piece, level))
            length = MIN(length * piece_extent(piece, level), INT32_MAX);
    return length;
}

bool piece_reads_own_results(const struct piece *piece)
{
    const struct statement *statement = piece->statement;
    FOR_EACH(struct reference, read, statement->reads)
        if (read->array == statement->write->array && read->lvalue != statement->target &&
            pairs_exist(pairs_between(pairs_overlapping(read, statement->write), piece->instances,
                                      piece->instances)))
            return true;
    return false;
}

void piece_let_spans(const struct site *site, const struct piece *piece, struct span *spans)
{
    for (int level = 0; level < piece->statement->depth; level++) {
        struct span span =
            codegen_span(site->planner->model, piece->instances, level, site->context);
        spans[level].lower =
            span.lower->count ? block_let(site->block, "lower", span.lower) : span.lower;
        spans[level].upper =
            span.upper->count ? block_let(site->block, "upper", span.upper) : span.upper;
    }
}

static struct expr *extent_at_run_time(const struct site *site, struct piece *piece, int level)
{
    g_autoptr(isl_set) values = piece_values(piece, level);
    struct span span = codegen_span(site->planner->model, values, 0, site->context);
    return index_sub(span.upper, span.lower);
}

struct expr *piece_volume_at_run_time(const struct site *site, struct piece *piece)
{
    struct expr *volume = expr_float(type_float(8), "1.0");
    for (int level = 0; level < piece->statement->depth; level++)
        if (piece_extent(piece, level) > 1)
            volume = expr_binary(OP_MUL, volume,
                                 expr_cast(volume->type, extent_at_run_time(site, piece, level)));
    return volume;
}

void piece_note(const struct site *site, struct piece *piece, const char *transform)
{
    for (int level = 0; level < piece->statement->depth; level++)
        if (piece_extent(piece, level) > 1)
            rewrite_note(site->planner->rewrite, piece->statement->dims[level], transform);
}

static void axis_note(const struct site *site, GPtrArray *group, const struct axis *axis,
                      const char *transform)
{
    for (guint i = 0; i < group->len; i++) {
        const struct piece *piece = group->pdata[i];
        rewrite_note(site->planner->rewrite, piece->statement->dims[axis->levels[i]], transform);
    }
}

/* The piece with the most work; of equals, an update. */
static struct piece *heaviest(GPtrArray *group)
{
    struct piece *best = NULL;
    double most = 0;
    FOR_EACH(struct piece, piece, group) {
        double work = piece_volume(piece) * (piece_sum_length(piece) > 1 ? 2 : 1);
        if (work > most) {
            best = piece;
            most = work;
        }
    }
    return best;
}

/* Of the dims that take several values; the depth if there is none. */
static int outermost_level(struct piece *piece)
{
    int level = 0;
    while (level < piece->statement->depth && piece_extent(piece, level) == 1)
        level++;
    return level;
}

/* The same; -1 if there is none. */
static int innermost_level(struct piece *piece)
{
    int level = piece->statement->depth - 1;
    while (level >= 0 && piece_extent(piece, level) == 1)
        level--;
    return level;
}

/* Cutting along an axis */

/* A loop over the strips of an axis, which has not been appended to anything yet. */
struct strips {
    struct stmt *code;
    struct site inside;
    struct expr *lower, *upper; /* `upper` is NULL where a strip is one value */
};

/* What is known of a strip's ends: they lie in order among the values, at most `size` apart. */
static isl_set *strip_context(struct model *model, isl_set *values, const struct strips *strips,
                              int64_t size)
{
    isl_set *hull = set_hull(values);
    isl_set *known = isl_set_params(set_at(model, isl_set_copy(hull), 0, strips->lower));
    if (strips->upper) {
        isl_set *everywhere = isl_set_universe(isl_space_params_alloc(model->isl, 0));
        isl_pw_aff *lower = isl_pw_aff_param_on_domain_id(isl_set_copy(everywhere),
                                                          model_parameter(model, strips->lower));
        isl_pw_aff *upper =
            isl_pw_aff_param_on_domain_id(everywhere, model_parameter(model, strips->upper));
        isl_pw_aff *last = isl_pw_aff_add_constant_val(upper, isl_val_negone(model->isl));
        isl_set *ends = isl_set_from_pw_aff(isl_pw_aff_copy(last));
        known =
            isl_set_intersect(known, isl_set_params(isl_set_intersect(ends, isl_set_copy(hull))));
        isl_set *spread = isl_set_lower_bound_si(isl_set_from_pw_aff(isl_pw_aff_sub(last, lower)),
                                                 isl_dim_set, 0, 0);
        if (size > 0)
            spread = isl_set_upper_bound_si(spread, isl_dim_set, 0, (int)size - 1);
        known = isl_set_intersect(known, isl_set_params(spread));
    }
    isl_set_free(hull);
    return model_keep_set(model, isl_set_intersect(known, isl_set_copy(strips->inside.context)));
}

/* Serial strips of `size` values, in the direction of the axis. */
static struct strips serial_strips(const struct site *site, GPtrArray *group,
                                   const struct axis *axis, int64_t size)
{
    struct model *model = site->planner->model;
    g_autoptr(isl_set) values = group_values(group, axis);
    struct span span = codegen_span(model, values, 0, site->context);
    struct strips strips = { .code = stmt_block(site->block->loc), .inside = *site };
    struct stmt *loop = block_loop(strips.code, size > 1 ? "strip" : "at", span, size);
    struct stmt *body = strips.inside.block = loop->body;
    strips.lower = expr_var(loop->var);
    if (axis->descends) {
        struct expr *end = index_sub(span.upper, index_sub(strips.lower, span.lower));
        strips.lower =
            block_let(body, "first", expr_binary(OP_MAX, index_plus(end, -size), span.lower));
        strips.upper = size > 1 ? block_let(body, "end", end) : NULL;
    } else if (size > 1) {
        strips.upper =
            block_let(body, "end", index_min(index_plus(strips.lower, size), span.upper));
    }
    strips.inside.context = strip_context(model, values, &strips, size);
    return strips;
}

/* Strips on any core. They are `size` values long at most, or as long as need be if that is 0. */
static struct strips parallel_strips(const struct site *site, GPtrArray *group,
                                     const struct axis *axis, int64_t size, int64_t unit)
{
    struct planner *planner = site->planner;
    g_autoptr(isl_set) values = group_values(group, axis);
    struct span span = codegen_span(planner->model, values, 0, site->context);
    struct strips strips = { .code = stmt_block(site->block->loc), .inside = *site };
    enum schedule schedule = sweep_is_even(group, axis) ? SCHEDULE_STATIC : SCHEDULE_GUIDED;
    struct stmt *parallel = stmt_parallel(site->block->loc, span.lower, span.upper, schedule);
    parallel->grain = index_constant(unit);
    if (!planner->force)
        parallel->cycles = expr_binary(OP_MUL, piece_volume_at_run_time(site, heaviest(group)),
                                       expr_float(type_float(8), "0.25"));
    block_append(strips.code, parallel);
    strips.inside.block = parallel->body;
    strips.inside.in_parallel = true;
    strips.lower = expr_var(parallel->var);
    strips.upper = expr_var(parallel->end);
    if (size > 0) {
        /* Equal strips, as many for each core. */
        struct expr *length = index_sub(span.upper, span.lower);
        int64_t cores = planner->target->cores;
        struct expr *rounds = index_ceil_div(length, index_constant(size * cores));
        struct expr *units = index_ceil_div(length, expr_binary_int(OP_MUL, rounds, cores * unit));
        parallel->grain = expr_binary_int(OP_MUL, units, unit);
        parallel->schedule = SCHEDULE_DYNAMIC;
    }
    strips.inside.context = strip_context(planner->model, values, &strips, size);
    axis_note(site, group, axis, NULL);
    return strips;
}

static void plan_strips(const struct site *site, GPtrArray *group, const struct axis *axis,
                        struct strips strips)
{
    g_autoptr(GPtrArray) strip = group_slice(site->planner->model, group, axis, strips.lower,
                                             strips.upper, strips.inside.context);
    block_append(site->block, strips.code);
    plan_group(&strips.inside, strip);
}

static bool may_fork(const struct site *site, struct piece *piece)
{
    const struct planner *planner = site->planner;
    return !site->in_parallel &&
           (planner->force || piece_volume(piece) > 8 * planner->target->fork_join_cycles);
}

/* One value of a dim at a time, on several cores if that is legal and there are enough values. */
static bool try_each_value(const struct site *site, GPtrArray *group, struct piece *main, int level)
{
    struct model *model = site->planner->model;
    struct axis axis;
    if (may_fork(site, main) &&
        piece_extent(main, level) >= 4 * (int64_t)site->planner->target->cores &&
        group_find_axis(model, group, main, level, true, &axis))
        plan_strips(site, group, &axis, parallel_strips(site, group, &axis, 0, 1));
    else if (group_find_axis(model, group, main, level, false, &axis))
        plan_strips(site, group, &axis, serial_strips(site, group, &axis, 1));
    else
        return false;
    return true;
}

static bool find_parallel_axis(struct model *model, GPtrArray *group, struct piece *main,
                               int64_t min_extent, struct axis *axis)
{
    for (int level = 0; level < main->statement->depth; level++)
        if (piece_extent(main, level) >= min_extent && !piece_sums_along(main, level) &&
            group_find_axis(model, group, main, level, true, axis))
            return true;
    return false;
}

/* A loop that only repeats the sums inside it, such as a time loop, stays outermost. */
static bool try_repetition(const struct site *site, GPtrArray *group, struct piece *main)
{
    int level = outermost_level(main);
    if (level == main->statement->depth || piece_sum_length(main) == piece_extent(main, level))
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
    g_hash_table_add(planner->served, main->statement);
    product_emit(site, main, &shape);
    return true;
}

/* Temporaries */

/* The memory that a temporary without storage would take, were it expanded here. */
struct demand {
    struct array *array;
    struct piece *user; /* the piece that spans the most of it */
    double bytes;
    int dims, unbounded_dims; /* that it follows */
};

static struct demand demand_of(GPtrArray *group, struct array *array)
{
    struct demand most = { array, NULL, 0, 0, 0 };
    FOR_EACH(struct piece, piece, group)
        FOR_EACH(struct reference, reference, piece->statement->references) {
            struct demand demand = { array, piece, (double)array->element->size, 0, 0 };
            for (int level = 0; reference->array == array && level < piece->statement->depth;
                 level++)
                if (reference_follows(reference, piece->statement->dims[level]) &&
                    piece_extent(piece, level) > 1) {
                    demand.bytes *= (double)piece_extent(piece, level);
                    demand.dims++;
                    demand.unbounded_dims += piece->is_unbounded[level];
                }
            if (reference->array == array && demand.bytes > most.bytes)
                most = demand;
        }
    return most;
}

static GArray *demands_of(struct model *model, GPtrArray *group)
{
    GArray *demands = g_array_new(FALSE, FALSE, sizeof(struct demand));
    FOR_EACH(struct array, array, model->arrays)
        if (array->is_temporary && !array->storage) {
            struct demand demand = demand_of(group, array);
            if (demand.user)
                g_array_append_val(demands, demand);
        }
    return demands;
}

static void give_storage(const struct site *site, GPtrArray *group, struct array *array)
{
    g_autoptr(isl_set) elements = NULL;
    FOR_EACH(struct piece, piece, group)
        FOR_EACH(struct reference, reference, piece->statement->references)
            if (reference->array == array) {
                isl_set *more = reference_range(reference, piece->instances);
                elements = elements ? isl_set_coalesce(isl_set_union(elements, more)) : more;
            }
    storage_allocate(site->planner->model, array, site->block, elements, site->context);
}

/* Plans the group with storage for the temporaries. */
static void plan_expanded(const struct site *site, GPtrArray *group, GArray *demands)
{
    for (guint i = 0; i < demands->len; i++) {
        const struct demand *demand = &g_array_index(demands, struct demand, i);
        give_storage(site, group, demand->array);
        if (demand->dims > 0)
            piece_note(site, demand->user, "expand");
    }
    plan_group(site, group);
    for (guint i = demands->len; i-- > 0;)
        storage_release(g_array_index(demands, struct demand, i).array, site->block);
}

/* Runs strips of one of the temporary's keys, so that each needs less of it. */
static bool try_shrinking(const struct site *site, GPtrArray *group, const struct demand *largest,
                          double total_bytes)
{
    struct model *model = site->planner->model;
    struct piece *user = largest->user;
    for (int parallel = may_fork(site, heaviest(group)); parallel >= 0; parallel--)
        for (int i = 0; i < largest->array->key_count; i++) {
            int level = statement_find_dim(user->statement, largest->array->keys[i]);
            int64_t extent = piece_extent(user, level), size = OUTER_BLOCK;
            if (extent > 1 && largest->dims > 2)
                return try_each_value(site, group, user, level);
            while (!parallel && size > 2 * INNER_BLOCK &&
                   (size * MIN_STRIPS > extent ||
                    total_bytes / (double)extent * (double)size > MAX_EXPANDED_BYTES))
                size /= 2;
            struct axis axis;
            if ((extent <= size && !user->is_unbounded[level]) ||
                !group_find_axis(model, group, user, level, parallel, &axis))
                continue;
            if (parallel) {
                plan_strips(site, group, &axis, parallel_strips(site, group, &axis, size, 32));
                return true;
            }
            struct strips strips = serial_strips(site, group, &axis, size);
            g_autoptr(GPtrArray) strip = group_slice_and_split(model, group, &axis, strips.lower,
                                                               strips.upper, strips.inside.context);
            g_autoptr(GArray) demands = demands_of(model, strip);
            block_append(site->block, strips.code);
            plan_expanded(&strips.inside, strip, demands);
            return true;
        }
    return false;
}

static bool try_expansion(const struct site *site, GPtrArray *group, struct piece *main)
{
    struct model *model = site->planner->model;
    g_autoptr(GArray) demands = demands_of(model, group);
    g_autoptr(GArray) single = g_array_new(FALSE, FALSE, sizeof(struct demand));
    const struct demand *largest = NULL;
    bool has_array = false;
    double total_bytes = 0;
    for (guint i = 0; i < demands->len; i++) {
        const struct demand *demand = &g_array_index(demands, struct demand, i);
        if (demand->dims == 0)
            g_array_append_val(single, *demand);
        if (!largest || demand->bytes > largest->bytes)
            largest = demand;
        has_array |= !expr_is_register(demand->array->base);
        total_bytes += demand->bytes;
    }
    if (!largest)
        return false;
    if (single->len > 0) {
        plan_expanded(site, group, single);
        return true;
    }
    struct product_shape shape;
    struct axis axis;
    if (!has_array && !product_find_shape(site->planner, main, &shape) &&
        (largest->dims > 1 || find_parallel_axis(model, group, main, 2, &axis)))
        return false;
    bool fits = largest->dims == 1 || (total_bytes <= MAX_EXPANDED_BYTES &&
                                       largest->unbounded_dims <= 1 && largest->dims == 2);
    if (fits || !try_shrinking(site, group, largest, total_bytes))
        plan_expanded(site, group, demands);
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
        if (group->len == 1 && lanes > 1 && piece_sum_length(main) > 8 * (int64_t)STREAMS &&
            piece_extent(main, level) > STREAMS &&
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
    FOR_EACH(struct piece, piece, group)
        g_hash_table_add(planner->served, piece->statement);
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
    g_autoptr(isl_set) occupied = group_parameters(group);
    struct site site = *outer;
    site.block = block_when(outer->block, codegen_condition(model, occupied, outer->context));
    site.context =
        model_keep_set(model, isl_set_intersect(set_hull(occupied), isl_set_copy(outer->context)));
    if (model_failed(model))
        return;

    struct piece *main = heaviest(group);
    struct axis axis;
    if (try_repetition(&site, group, main) || try_product(&site, group, main) ||
        try_expansion(&site, group, main) || try_blocking(&site, group, main, OUTER_BLOCK) ||
        try_threads(&site, group, main))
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

static void plan_group(const struct site *site, GPtrArray *group)
{
    struct model *model = site->planner->model;
    g_autoptr(GPtrArray) clusters = group_distribute(model, group);
    FOR_EACH(GPtrArray, cluster, clusters) {
        if (clusters->len > 1)
            piece_note(site, heaviest(cluster), "distribute");
        if (!model_failed(model))
            plan_cluster(site, cluster);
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

static bool has_nested_update(const struct model *model)
{
    FOR_EACH(struct statement, statement, model->statements)
        if (statement->depth >= 2 && statement_is_update(statement))
            return true;
    return false;
}

static bool reads_beside_target(const struct statement *statement)
{
    FOR_EACH(struct reference, read, statement->reads)
        if (read->array == statement->write->array && read->lvalue != statement->target)
            return true;
    return false;
}

/* A long sum; or an update in place, such as one step of an elimination, whose loops only the exact
 * dependences can free. */
static bool is_worth_planning(const struct planner *planner, struct piece *main)
{
    if (!main || main->statement->depth < 2 || (!planner->force && piece_volume(main) < MIN_VOLUME))
        return false;
    return piece_sum_length(main) >= MIN_SUM_LENGTH ||
           (statement_is_update(main->statement) && reads_beside_target(main->statement));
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

bool contraction_plan(struct plan *plan, struct model *model, struct rewrite *rewrite)
{
    g_autoptr(GHashTable) served = g_hash_table_new(NULL, NULL);
    struct planner planner = { model,       plan->target, rewrite, plan->options->force,
                               MAX_KERNELS, served };
    g_autoptr(isl_set) anything = isl_set_universe(isl_space_params_alloc(model->isl, 0));
    struct site site = { &planner, stmt_block(model->tree->loc), anything, false };
    if (!has_nested_update(model))
        return false;

    model_privatize(model);
    model_simplify(model);
    model_coalesce_sums(model);
    model_untile(model);
    model_align(model);
    model_snapshot_operands(model);
    g_autoptr(GPtrArray) group = all_instances(model);
    struct piece *main = heaviest(group);
    if (model_failed(model) || !is_worth_planning(&planner, main))
        return false;
    rewrite->worthwhile = worthwhile_at_run_time(&site, main);
    rewrite->code = site.block;
    plan_group(&site, group);
    return g_hash_table_contains(served, main->statement);
}
