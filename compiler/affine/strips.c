/* What the planner asks of a piece, and the loops that cut a group along an axis. */
#include "compiler/affine/planner.h"

void planner_note(struct planner *planner, const struct dim *dim, const char *transform)
{
    struct note note = { dim->loop, transform };
    g_array_append_val(planner->notes, note);
}

void planner_serve(struct planner *planner, GPtrArray *group)
{
    FOR_EACH(struct piece, piece, group)
        g_hash_table_add(planner->served, piece->statement);
}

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
        spans[level] = (struct span){ block_let_index(site->block, "lower", span.lower),
                                      block_let_index(site->block, "upper", span.upper) };
    }
}

struct expr *extent_at_run_time(const struct site *site, struct piece *piece, int level)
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
            planner_note(site->planner, piece->statement->dims[level], transform);
}

void axis_note(const struct site *site, GPtrArray *group, const struct axis *axis,
               const char *transform)
{
    for (guint i = 0; i < group->len; i++) {
        const struct piece *piece = group->pdata[i];
        planner_note(site->planner, piece->statement->dims[axis->levels[i]], transform);
    }
}

struct piece *heaviest(GPtrArray *group)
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

int outermost_level(struct piece *piece)
{
    int level = 0;
    while (level < piece->statement->depth && piece_extent(piece, level) == 1)
        level++;
    return level;
}

int innermost_level(struct piece *piece)
{
    int level = piece->statement->depth - 1;
    while (level >= 0 && piece_extent(piece, level) == 1)
        level--;
    return level;
}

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

struct strips serial_strips(const struct site *site, GPtrArray *group, const struct axis *axis,
                            int64_t size)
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

struct strips parallel_strips(const struct site *site, GPtrArray *group, const struct axis *axis,
                              int64_t size, int64_t unit)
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

void plan_strips(const struct site *site, GPtrArray *group, const struct axis *axis,
                 struct strips strips)
{
    g_autoptr(GPtrArray) strip = group_slice(site->planner->model, group, axis, strips.lower,
                                             strips.upper, strips.inside.context);
    block_append(site->block, strips.code);
    plan_group(&strips.inside, strip);
}

bool may_fork(const struct site *site, struct piece *piece)
{
    const struct planner *planner = site->planner;
    return !site->in_parallel &&
           (planner->force || piece_volume(piece) > 8 * planner->target->fork_join_cycles);
}

bool try_each_value(const struct site *site, GPtrArray *group, struct piece *main, int level)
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

bool find_parallel_axis(struct model *model, GPtrArray *group, struct piece *main,
                        int64_t min_extent, struct axis *axis)
{
    for (int level = 0; level < main->statement->depth; level++)
        if (piece_extent(main, level) >= min_extent && !piece_sums_along(main, level) &&
            group_find_axis(model, group, main, level, true, axis))
            return true;
    return false;
}

struct site where_occupied(const struct site *site, GPtrArray *group)
{
    struct model *model = site->planner->model;
    g_autoptr(isl_set) occupied = group_parameters(group);
    struct site inner = *site;
    inner.block = block_when(site->block, codegen_condition(model, occupied, site->context));
    inner.context =
        model_keep_set(model, isl_set_intersect(set_hull(occupied), isl_set_copy(site->context)));
    return inner;
}
