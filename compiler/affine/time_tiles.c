/* Time tiling. Each statement's outermost dim in space is shifted, and skewed by the time, until no
 * dependence points backwards along it. A tile of several steps then moves through the arrays as a
 * front, and what it touches stays in cache from its first step to its last:
 *
 *     for each tile of steps, on any core
 *         for each stretch of the front
 *             wait until the previous tile is past this stretch
 *             for each step of the tile: run the rows that the stretch covers at that step */
#include "compiler/affine/planner.h"
#include "compiler/affine/scratch.h"
#include "compiler/plan/progress.h"

enum {
    MAX_SLOPE = 16,
    MIN_STEPS = 4,
    MAX_TILE_STEPS = 32,
    STRETCHES_IN_CACHE = 16, /* of one array: long enough to repay a signal */
    COUNTER_SPACING = 16,    /* a tile's progress has cache lines of its own */
    NO_DEPENDENCE = INT32_MIN,
};

struct front {
    struct model *model;
    GPtrArray *group;
    isl_map **places; /* for each piece, from instances to (time, place in space) */
    int time;         /* the level of the time loop */
    int *shifts, slope;
    bool has_recurrence;     /* within a step, as Gauss-Seidel has */
    int64_t fewest_to_share; /* places in space */
};

static isl_map *place_of(struct model *model, const struct piece *piece, int time, int depth)
{
    const struct statement *statement = piece->statement;
    const struct reference *write = statement->write;
    /* A statement for a border has fewer loops, and is placed by the row that it writes. */
    bool is_border = statement->depth < depth && !write->array->is_temporary && write->rank > 0;
    if (!is_border && statement->depth < time + 2)
        return NULL;
    struct poly *place =
        is_border ? write->subscripts[0] : poly_atom(expr_var(statement->dims[time + 1]->var));
    g_autoptr(isl_space) space = isl_set_get_space(piece->instances);
    struct poly *step = poly_atom(expr_var(statement->dims[time]->var));
    isl_map *map = isl_map_flat_range_product(
        isl_map_from_pw_aff(model_affine(model, space, statement->dims, step)),
        isl_map_from_pw_aff(model_affine(model, space, statement->dims, place)));
    return model_keep_map(model, isl_map_intersect_domain(map, isl_set_copy(piece->instances)));
}

/* How far a dependence can point backwards in space: within a step, and between steps. */
static bool find_reach(const struct front *front, guint from, guint to, int reach[2])
{
    const struct piece *source = front->group->pdata[from], *sink = front->group->pdata[to];
    isl_map *pairs =
        isl_map_copy(model_conflicts(front->model, source->statement, sink->statement));
    pairs = isl_map_apply_domain(pairs, isl_map_copy(front->places[from]));
    g_autoptr(isl_set) distances =
        isl_map_deltas(isl_map_apply_range(pairs, isl_map_copy(front->places[to])));
    for (int later = 0; later < 2; later++) {
        isl_set *some = (later ? isl_set_lower_bound_si : isl_set_fix_si)(isl_set_copy(distances),
                                                                          isl_dim_set, 0, later);
        g_autoptr(isl_val) least = isl_set_dim_min_val(some, 1);
        if (isl_val_is_nan(least) == isl_bool_true || isl_val_is_infty(least) == isl_bool_true)
            reach[later] = NO_DEPENDENCE;
        else if (isl_val_is_int(least) == isl_bool_true && isl_val_cmp_si(least, -MAX_SLOPE) >= 0)
            reach[later] =
                isl_val_cmp_si(least, MAX_SLOPE) > 0 ? -MAX_SLOPE : (int)-isl_val_get_num_si(least);
        else
            return false;
    }
    /* One variable stands for all copies of a temporary, so its users must not drift apart. */
    if (piece_is_homeless(source) && piece_is_homeless(sink) &&
        statement_common_depth(source->statement, sink->statement) > 1)
        reach[0] = MAX(reach[0], 0);
    return true;
}

/* The least slope, and the least shifts for it, as longest paths. */
static bool find_skew(struct front *front)
{
    guint count = front->group->len;
    int(*reach)[2] = arena_alloc((size_t)count * count * sizeof *reach);
    for (guint pair = 0; pair < count * count; pair++)
        if (!find_reach(front, pair / count, pair % count, reach[pair]))
            return false;
    for (guint at = 0; at < count; at++)
        front->has_recurrence |= reach[at * count + at][0] != NO_DEPENDENCE;
    for (front->slope = 0; front->slope <= MAX_SLOPE; front->slope++) {
        front->shifts = arena_alloc(count * sizeof(int));
        bool changed = true;
        for (guint round = 0; changed && round <= count; round++) {
            changed = false;
            for (guint pair = 0; pair < count * count; pair++)
                for (int later = 0; later < 2; later++) {
                    if (reach[pair][later] == NO_DEPENDENCE)
                        continue;
                    int least =
                        front->shifts[pair / count] + reach[pair][later] - later * front->slope;
                    changed |= front->shifts[pair % count] < least;
                    front->shifts[pair % count] = MAX(front->shifts[pair % count], least);
                }
        }
        if (!changed)
            return front->slope > 0;
    }
    return false;
}

static bool find_front(struct front *front, struct piece *main, int time)
{
    const struct dim *clock = main->statement->dims[time];
    front->places = arena_alloc(front->group->len * sizeof(isl_map *));
    for (guint i = 0; i < front->group->len; i++) {
        const struct piece *piece = front->group->pdata[i];
        FOR_EACH(struct reference, reference, piece->statement->references)
            if (reference->array->is_temporary && !reference->array->storage &&
                reference->array->key_count < time + 2)
                return false;
        if (statement_find_dim(piece->statement, clock) != time ||
            !(front->places[i] = place_of(front->model, piece, time, main->statement->depth)))
            return false;
    }
    return !clock->descends && find_skew(front);
}

/* The values of (time, place + shift) over the whole group. */
static isl_set *shifted_places(const struct front *front, guint at)
{
    const char *shift = arena_printf("{ [t, x] -> [t, x + %d] }", front->shifts[at]);
    return isl_set_apply(isl_map_range(isl_map_copy(front->places[at])),
                         isl_map_read_from_str(front->model->isl, shift));
}

/* Plans the instances of one step whose shifted places are in [first, first + width). */
static void plan_stretch(const struct site *site, const struct front *front, struct expr *step,
                         struct expr *first, int width)
{
    struct model *model = front->model;
    g_autoptr(GPtrArray) stretch = g_ptr_array_new();
    for (guint i = 0; i < front->group->len; i++) {
        const struct piece *piece = front->group->pdata[i];
        isl_set *window =
            set_window(model, set_at(model, shifted_places(front, i), 0, step), 1, first, width);
        const char *back = arena_printf("{ [t, x] -> [t, x - %d] }", front->shifts[i]);
        window = isl_set_apply(window, isl_map_read_from_str(model->isl, back));
        isl_map *inside = isl_map_intersect_range(isl_map_copy(front->places[i]), window);
        struct piece *part = piece_new(model, piece->statement, isl_map_domain(inside));
        if (part)
            g_ptr_array_add(stretch, part);
    }
    plan_group(site, stretch);
}

static struct expr *counter_of(struct expr *counters, struct expr *tile)
{
    return expr_index(counters, expr_binary_int(OP_MUL, tile, COUNTER_SPACING));
}

/* Counter 0 stands for all before the first tile, and counter n + 1 belongs to tile n. */
static struct expr *new_counters(const struct site *site, struct expr *tiles,
                                 struct expr *most_tiles)
{
    struct stmt *block = site->block;
    struct expr *count = index_plus(tiles, 1);
    struct expr *counters =
        scratch_take(site, "progress", type_int64(),
                     scratch_times(index_plus(most_tiles, 1), index_constant(COUNTER_SPACING)));
    struct stmt *loop =
        block_plain_loop(block, "tile", (struct span){ index_constant(0), count }, 1);
    struct expr *at = expr_var(loop->var);
    struct expr *start =
        expr_select(at, expr_int(type_int64(), 0), expr_int(type_int64(), INT64_MAX));
    block_append(loop->body, stmt_assign(block->loc, counter_of(counters, at), start));
    return counters;
}

/* The steps that the front's statements have anywhere in the nest. */
static isl_set *all_times(const struct front *front)
{
    isl_set *all = isl_set_empty(isl_space_set_alloc(front->model->isl, 0, 1));
    FOR_EACH(struct piece, piece, front->group) {
        struct piece whole = { .statement = piece->statement,
                               .instances = piece->statement->domain };
        all = isl_set_coalesce(isl_set_union(all, piece_values(&whole, front->time)));
    }
    return all;
}

static void emit_tiles(const struct site *site, const struct front *front, struct piece *main,
                       int tile_steps, int width)
{
    struct model *model = front->model;
    g_autoptr(isl_set) all = shifted_places(front, 0);
    for (guint i = 1; i < front->group->len; i++)
        all = isl_set_coalesce(isl_set_union(all, shifted_places(front, i)));
    struct span steps = codegen_span(model, all, 0, site->context);
    struct span places = codegen_span(model, all, 1, site->context);
    struct stmt *block = site->block;
    struct expr *length = block_let(block, "steps", index_sub(steps.upper, steps.lower));
    struct expr *cores = index_constant(site->planner->target->cores);
    struct expr *rounds = index_ceil_div(length, expr_binary_int(OP_MUL, cores, tile_steps));
    struct expr *height =
        block_let(block, "height", index_ceil_div(length, index_mul(rounds, cores)));
    struct expr *tiles = block_let(block, "tiles", index_ceil_div(length, height));
    g_autoptr(isl_set) times = all_times(front);
    struct expr *most_steps = scratch_longest(model, times, times, 0);
    struct expr *counters = new_counters(
        site, tiles, index_add(expr_binary_int(OP_DIV, most_steps, tile_steps), cores));

    struct stmt *parallel = stmt_parallel(block->loc, index_constant(0), tiles, SCHEDULE_DYNAMIC);
    if (!site->planner->force)
        parallel->cycles = piece_volume_at_run_time(site, main);
    if (!site->planner->force && front->fewest_to_share)
        parallel->grain = expr_select(
            expr_binary_int(OP_GE, index_sub(places.upper, places.lower), front->fewest_to_share),
            index_constant(1), tiles);
    block_append(block, parallel);
    scratch_give(site, counters);
    struct stmt *loop =
        block_plain_loop(parallel->body, "tile",
                         (struct span){ expr_var(parallel->var), expr_var(parallel->end) }, 1);
    struct expr *tile = expr_var(loop->var), *own = index_plus(tile, 1);
    /* Steps and the front count from 0 here. */
    struct expr *first = block_let(loop->body, "first", index_mul(tile, height));
    struct span own_steps = { first, block_let(loop->body, "end",
                                               index_min(index_add(first, height), length)) };
    struct span sweep = { expr_binary_int(OP_MUL, first, front->slope),
                          index_add(expr_binary_int(OP_MUL, index_plus(own_steps.upper, -1),
                                                    front->slope),
                                    index_sub(places.upper, places.lower)) };
    struct stmt *stretches = block_plain_loop(loop->body, "front", sweep, width);
    struct expr *reached = index_plus(expr_var(stretches->var), width);
    block_append(stretches->body,
                 progress_await(block->loc, counter_of(counters, tile), reached, false));
    struct stmt *each = block_plain_loop(stretches->body, "step", own_steps, 1);
    block_append(stretches->body,
                 progress_post(block->loc, counter_of(counters, own), reached, false));
    struct expr *done = expr_int(type_int64(), INT64_MAX);
    block_append(loop->body, progress_await(block->loc, counter_of(counters, tile), done, false));
    block_append(loop->body, progress_post(block->loc, counter_of(counters, own), done, false));

    struct expr *lag = expr_binary_int(OP_MUL, expr_var(each->var), front->slope);
    struct expr *step = block_let(each->body, "time", index_add(steps.lower, expr_var(each->var)));
    struct expr *place = block_let(
        each->body, "place", index_add(places.lower, index_sub(expr_var(stretches->var), lag)));
    struct site inner = { site->planner, each->body, site->context, true };
    plan_stretch(&inner, front, step, place, width);
}

static bool has_open_rows(const struct piece *main, int time)
{
    bool is_open = false;
    for (int level = time + 2; level < main->statement->depth; level++)
        is_open |= main->is_unbounded[level];
    return is_open;
}

static bool is_slow(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->op == OP_DIV || expr->kind == EXPR_CALL;
}

bool try_time_tiles(const struct site *site, GPtrArray *group, struct piece *main)
{
    struct planner *planner = site->planner;
    const struct target *target = planner->target;
    int time = outermost_level(main);
    if (site->in_parallel || time + 1 >= main->statement->depth || !piece_sums_along(main, time) ||
        piece_extent(main, time) < MIN_STEPS)
        return false;
    double row_bytes = (double)main->statement->target->type->size;
    for (int level = time + 1; level < main->statement->depth; level++) {
        if (piece_sums_along(main, level))
            return false;
        row_bytes *= level > time + 1 ? (double)piece_extent(main, level) : 1;
    }
    int arrays = 0;
    FOR_EACH(struct array, array, planner->model->arrays)
        arrays += array->tables > 0 ||
                  (!expr_is_register(array->base) && array->element->kind != TYPE_POINTER);
    int width = (int)MAX((double)target->l2_bytes / STRETCHES_IN_CACHE / row_bytes, 1);
    bool is_small =
        !main->is_unbounded[time + 1] && piece_extent(main, time + 1) < 4 * (int64_t)width;
    struct front front = { .model = planner->model, .group = group, .time = time };
    if (is_small || !find_front(&front, main, time))
        return false;

    double rows = (double)target->l2_bytes / 2 / (row_bytes * MAX(arrays, 1));
    /* With one cache and one core, a tile that may not fit has nothing else to gain. */
    if (target->scratchpad_beside_cache &&
        (rows - width < MIN_STEPS * front.slope || has_open_rows(main, time)))
        return false;
    int tile_steps = (int)CLAMP((rows - width) / front.slope, MIN_STEPS, MAX_TILE_STEPS);
    /* Each tile takes all the data to another core. Where one core's cache holds most of it, that
     * can cost more than plain vector arithmetic gains. */
    if (!target->simulated && !front.has_recurrence && !has_open_rows(main, time) &&
        !expr_any(main->statement->value, is_slow, NULL))
        front.fewest_to_share = (int64_t)(3 * rows);
    emit_tiles(site, &front, main, tile_steps, width);
    if (target->scratchpad_beside_cache)
        planner_serve(planner, group);
    planner->is_time_tiled = true;
    planner_note(planner, main->statement->dims[time], NULL);
    planner_note(planner, main->statement->dims[time], "time-tile");
    planner_note(planner, main->statement->dims[time + 1], "skew");
    return true;
}
