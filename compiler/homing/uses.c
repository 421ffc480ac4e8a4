#include "compiler/homing/uses.h"

#include "compiler/analysis/summary.h"
#include "compiler/plan/cost.h"

struct use *uses_of(const struct uses *uses, const struct object *object)
{
    return g_hash_table_lookup(uses->by_object, object);
}

void uses_decide(const struct uses *uses, const struct object_set *objects, const char *home,
                 const char *reason)
{
    for (int i = 0; objects && i < objects->count; i++) {
        struct use *use = uses_of(uses, objects->members[i]);
        if (use && !use->home) {
            use->home = home;
            use->reason = reason;
        }
    }
}

int64_t uses_movable_bytes(const struct uses *uses, const struct sweep *sweep)
{
    const struct object_set *objects = pointsto_targets(sweep->base);
    if (!objects || objects->unknown || objects->inside || objects->count == 0)
        return -1;
    int64_t bytes = INT64_MAX;
    for (int i = 0; i < objects->count; i++) {
        const struct var *var = objects->members[i]->var;
        if (!uses_of(uses, objects->members[i]) || !var != !objects->members[0]->var ||
            (var && (var->is_const || var->type->size <= 0)))
            return -1;
        bytes = MIN(bytes, var ? var->type->size : 0);
    }
    return bytes;
}

double scope_runs(const struct scope *scope)
{
    double runs = 1;
    for (; scope; scope = scope->outer)
        runs *= scope->stmt->kind == STMT_FOR ? cost_trips(scope->stmt) : 1;
    return runs;
}

static void add_use(struct uses *uses, const struct object *object, struct srcloc loc)
{
    if (uses_of(uses, object) || object->function)
        return;
    struct use *use = NEW(struct use);
    *use = (struct use){ object, object->var ? object->var->name : NULL, .loc = loc };
    g_ptr_array_add(uses->list, use);
    g_hash_table_insert(uses->by_object, (void *)object, use);
}

static void add_variable(struct uses *uses, struct var *var)
{
    const struct object_set *storage = pointsto_storage(expr_var(var));
    if (storage && storage->count == 1 && storage->members[0]->var)
        add_use(uses, storage->members[0], var->loc);
}

static bool add_allocation(struct stmt *stmt, void *uses)
{
    if (stmt->kind != STMT_CALL || !stmt->target || stmt->value->kind != EXPR_FUNCTION ||
        !function_is_allocator(stmt->value->function))
        return false;
    const struct object_set *blocks = pointsto_targets(stmt->target);
    for (int i = 0; blocks && i < blocks->count; i++)
        if (!blocks->members[i]->var)
            add_use(uses, blocks->members[i], stmt->loc);
    return false;
}

/* A block goes by the name of the first variable that holds only it. */
static bool name_block(struct stmt *stmt, void *uses)
{
    const struct var *var =
        stmt->target && stmt->target->kind == EXPR_VAR ? stmt->target->var : NULL;
    const struct object_set *blocks =
        var && var->spelling && var->type->kind == TYPE_POINTER
            ? pointsto_targets(stmt->kind == STMT_ASSIGN ? stmt->value : stmt->target)
            : NULL;
    struct use *use = blocks && blocks->count == 1 ? uses_of(uses, blocks->members[0]) : NULL;
    if (use && !use->name)
        use->name = var->name;
    return false;
}

static bool is_piece_bound(struct expr *expr, void *data)
{
    const struct stmt *parallel = data;
    return expr_is_var(expr, parallel->var) || expr_is_var(expr, parallel->end);
}

/* Leaves NULL in both unless the access's bytes move evenly with the bounds of the piece. */
static void find_stride(const struct sharing *sharing, const struct access *access,
                        struct poly **offset, struct poly **stride)
{
    struct stmt *parallel = sharing->parallel;
    g_autoptr(GPtrArray) hopes = g_ptr_array_new();
    struct bounds bytes = region_footprint(sharing->region, access, hopes);
    struct poly *last_stride, *last_offset;
    if (!bytes.low || !bytes.high ||
        !poly_split(bytes.low, expr_var(parallel->var), stride, offset) ||
        !poly_split(bytes.high, expr_var(parallel->end), &last_stride, &last_offset) ||
        !poly_equal(*stride, last_stride) || poly_likely_value(*stride, LIKELY_SIZE) <= 0 ||
        poly_any_atom(*stride, is_piece_bound, parallel) ||
        poly_any_atom(*offset, is_piece_bound, parallel) ||
        poly_any_atom(last_offset, is_piece_bound, parallel))
        *offset = *stride = NULL;
}

static void add_to_sweeps(struct sharing *sharing, const struct access *access)
{
    struct sweep found = { access->address.base, pointsto_storage(access->lvalue),
                           .is_write = access->is_write };
    if (region_is_invariant(sharing->region, found.base) &&
        !expr_any(found.base, is_piece_bound, sharing->parallel))
        find_stride(sharing, access, &found.offset, &found.stride);
    FOR_EACH(struct sweep, sweep, sharing->sweeps) {
        if (sweep->base != found.base)
            continue;
        sweep->is_write |= found.is_write;
        if (!found.stride || !sweep->stride || !poly_equal(found.stride, sweep->stride))
            sweep->offset = sweep->stride = NULL;
        return;
    }
    g_ptr_array_add(sharing->sweeps, arena_copy(&found, sizeof found));
}

static void count_sweep(struct uses *uses, const struct sharing *sharing, const struct sweep *sweep)
{
    bool is_cut = sweep->stride && sharing->parallel->schedule == SCHEDULE_STATIC;
    for (int i = 0; sweep->objects && i < sweep->objects->count; i++) {
        const struct object *object = sweep->objects->members[i];
        const struct var *var = object->var;
        if (var && var->storage == STORAGE_LOCAL && var->type->kind == TYPE_ARRAY && var->spelling)
            add_use(uses, object, var->loc);
        struct use *use = uses_of(uses, object);
        if (!use)
            continue;
        use->is_written |= sweep->is_write;
        *(is_cut ? &use->cut_runs : &use->other_runs) += sharing->runs;
    }
}

static void add_sharing(struct uses *uses, struct stmt *place, double runs)
{
    struct sharing *sharing = NEW(struct sharing);
    struct stmt *parallel = stmt_detach(place);
    *sharing = (struct sharing){ stmt_block(place->loc), parallel, region_new(parallel->body), runs,
                                 g_ptr_array_new() };
    block_append(place, sharing->before);
    block_append(place, parallel);
    g_ptr_array_add(uses->sharings, sharing);
    FOR_EACH(struct access, access, sharing->region->accesses)
        if (!access->is_own)
            add_to_sweeps(sharing, access);
    FOR_EACH(struct sweep, sweep, sharing->sweeps)
        count_sweep(uses, sharing, sweep);
    FOR_EACH(struct stmt, call, sharing->region->calls) {
        if (call->kind != STMT_CALL)
            continue;
        struct summary summary = summary_of_call(call);
        count_sweep(uses, sharing, &(struct sweep){ .objects = summary.reads });
        count_sweep(uses, sharing, &(struct sweep){ .objects = summary.writes, .is_write = true });
    }
}

static void find_sharings(struct uses *uses, struct stmt *stmt, double runs)
{
    if (stmt->kind == STMT_PARALLEL) {
        add_sharing(uses, stmt, runs);
        return;
    }
    runs *= stmt_is_loop(stmt) ? cost_trips(stmt) : 1;
    FOR_EACH_STMT(child, stmt)
        find_sharings(uses, child, runs);
}

/* The survey gave each of the user's loops the cycles of all its runs. */
static bool find_runs(struct stmt *stmt, void *runs)
{
    if (stmt->origin)
        *(double *)runs = MAX(stmt->origin->cycles / MAX(cost_of_stmt(stmt), 1), 1);
    return stmt->origin;
}

struct uses *uses_find(struct plan *plan)
{
    GKeyFile *file = plan->target->file;
    struct uses *uses = NEW(struct uses);
    *uses = (struct uses){ plan,
                           g_key_file_get_integer(file, "oscar", "tiles", NULL),
                           g_key_file_get_int64(file, "oscar", "page_bytes", NULL),
                           g_ptr_array_new(),
                           g_ptr_array_new(),
                           g_hash_table_new(NULL, NULL) };
    FOR_EACH(struct var, var, plan->program->statics)
        if (var->unit && var->loc.file)
            add_variable(uses, var);
    for (int is_naming = 0; is_naming < 2; is_naming++) {
        /* Callers first. */
        for (guint i = plan->program->functions->len; i-- > 0;) {
            const struct function *function = plan->program->functions->pdata[i];
            if (function->body)
                stmt_any(function->body, is_naming ? name_block : add_allocation, uses);
        }
    }
    FOR_EACH(struct kernel, kernel, plan->kernels) {
        double runs = 1;
        stmt_any(kernel->site, find_runs, &runs);
        find_sharings(uses, kernel->body, runs);
    }
    return uses;
}
