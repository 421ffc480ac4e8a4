/* Collects the accesses of a tree. */
#include "compiler/analysis/region.h"

#include "compiler/analysis/library.h"
#include "compiler/analysis/published.h"
#include "compiler/analysis/reach.h"
#include "compiler/analysis/summary.h"

struct collector {
    struct region *region;
    GHashTable *sources; /* pointer variable to the statements that assign it */
    struct stmt *stmt;
    const struct scope *scope;
    bool certain;
};

bool region_sets_var(struct expr *expr, void *data)
{
    const struct region *region = data;
    return expr->kind == EXPR_VAR && (g_hash_table_contains(region->declared, expr->var) ||
                                      g_hash_table_contains(region->assigned, expr->var));
}

bool region_is_invariant(const struct region *region, struct expr *expr)
{
    return !expr_any(expr, region_sets_var, (void *)region) && !expr_reads_memory(expr) &&
           !expr_may_trap(expr);
}

bool expr_varies_in(struct expr *expr, void *region)
{
    return !region_is_invariant(region, expr);
}

struct keeping {
    const struct region *region;
    bool kept;
};

static bool is_written(const struct region *region, struct expr *lvalue)
{
    FOR_EACH(struct access, access, region->accesses)
        if (access->is_write &&
            (access->stmt->kind == STMT_CALL
                 ? pointsto_overlap(pointsto_storage(access->lvalue), pointsto_storage(lvalue))
                 : may_alias(access->lvalue, lvalue)))
            return true;
    FOR_EACH(struct stmt, call, region->calls)
        if (call->kind != STMT_CALL || call_may_write(call, lvalue))
            return true;
    return false;
}

static void check_kept(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *data)
{
    struct keeping *keeping = data;
    GHashTable *stable = keeping->region->stable;
    if (expr_is_register(lvalue))
        return;
    if (!g_hash_table_contains(stable, lvalue))
        g_hash_table_insert(stable, lvalue, is_written(keeping->region, lvalue) ? NULL : lvalue);
    keeping->kept &= g_hash_table_lookup(stable, lvalue) != NULL;
}

bool region_keeps(const struct region *region, struct expr *expr)
{
    struct keeping keeping = { region, true };
    expr_visit_reads(expr, check_kept, &keeping);
    return keeping.kept;
}

bool region_owns(const struct region *region, const struct object_set *objects)
{
    return !(objects && objects->unknown) && !pointsto_overlap(objects, region->shared);
}

static bool is_shared(const struct object *object, const void *region)
{
    return !region_owns(region, objects_single((struct object *)object));
}

const struct object_set *region_shared_objects(const struct region *region,
                                               const struct object_set *objects)
{
    return objects_filter(objects, is_shared, region);
}

/* A variable that may have another value by the time that a definition is used. */
static bool is_reassigned(struct expr *expr, void *data)
{
    const struct region *region = data;
    return expr->kind == EXPR_VAR && g_hash_table_contains(region->assigned, expr->var) &&
           !g_hash_table_contains(region->definitions, expr->var);
}

static struct expr *expand_var(struct expr *expr, void *data)
{
    enum { MAX_WEIGHT = 120 };
    const struct region *region = data;
    struct expr *value =
        expr->kind == EXPR_VAR ? g_hash_table_lookup(region->definitions, expr->var) : NULL;
    if (!value || value->type->kind == TYPE_FLOAT || expr_any(value, is_reassigned, data) ||
        !region_keeps(region, value))
        return NULL;
    if (!g_hash_table_contains(region->expansions, expr)) {
        g_hash_table_insert(region->expansions, expr, expr);
        value = region_expand(region, value);
        g_hash_table_insert(region->expansions, expr, value->weight <= MAX_WEIGHT ? value : expr);
    }
    return g_hash_table_lookup(region->expansions, expr);
}

struct expr *region_expand(const struct region *region, struct expr *expr)
{
    return expr_map(expr, expand_var, (void *)region);
}

static bool note_source(struct stmt *stmt, void *sources)
{
    if (!stmt->target || !expr_is_register(stmt->target))
        return false;
    if (!g_hash_table_contains(sources, stmt->target->var))
        g_hash_table_insert(sources, stmt->target->var, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(sources, stmt->target->var), stmt);
    return false;
}

static bool note_definitions(struct stmt *block, void *data)
{
    struct collector *collector = data;
    if (block->kind != STMT_BLOCK)
        return false;
    FOR_EACH(struct stmt, child, block->children) {
        GPtrArray *sources = child->kind == STMT_DECLARE
                                 ? g_hash_table_lookup(collector->sources, child->var)
                                 : NULL;
        struct stmt *only = sources && sources->len == 1 ? sources->pdata[0] : NULL;
        if (only && only->kind == STMT_ASSIGN && g_ptr_array_find(block->children, only, NULL) &&
            !expr_mentions(only->value, child->var))
            g_hash_table_insert(collector->region->definitions, child->var, only->value);
    }
    return false;
}

/* The bases that a pointer is derived from. A variable stands for the value that it has on entry,
 * or for what a call gives it. */
static void find_roots(const struct collector *collector, struct expr *pointer, GPtrArray *seen,
                       GPtrArray *roots)
{
    struct expr *base = address_of_pointer(pointer, NULL).base;
    if (g_ptr_array_find(seen, base, NULL) || expr_is_int(base, 0))
        return;
    g_ptr_array_add(seen, base);
    if (base->kind == EXPR_SELECT && !region_is_invariant(collector->region, base)) {
        find_roots(collector, base->operands[1], seen, roots);
        find_roots(collector, base->operands[2], seen, roots);
        return;
    }
    GPtrArray *sources =
        base->kind == EXPR_VAR ? g_hash_table_lookup(collector->sources, base->var) : NULL;
    bool is_root = !sources || !g_hash_table_contains(collector->region->declared, base->var);
    for (guint i = 0; sources && i < sources->len; i++) {
        struct stmt *source = sources->pdata[i];
        if (source->kind == STMT_ASSIGN)
            find_roots(collector, source->value, seen, roots);
        else
            is_root = true;
    }
    if (is_root)
        g_ptr_array_add(roots, base);
}

static bool is_own_base(const struct collector *collector, const struct address *address)
{
    if (address->object)
        return g_hash_table_contains(collector->region->declared, address->object);
    struct var *pointer = address->base->kind == EXPR_VAR ? address->base->var : NULL;
    GPtrArray *sources = pointer ? g_hash_table_lookup(collector->sources, pointer) : NULL;
    bool is_fresh = sources && g_hash_table_contains(collector->region->declared, pointer);
    for (guint i = 0; is_fresh && i < sources->len; i++)
        is_fresh = ((struct stmt *)sources->pdata[i])->kind == STMT_ASSIGN ||
                   stmt_allocates(sources->pdata[i]);
    return is_fresh || (!region_is_invariant(collector->region, address->base) &&
                        region_owns(collector->region, pointsto_targets(address->base)));
}

static void add_access(struct collector *collector, struct expr *lvalue, bool is_write,
                       bool certain, struct poly *size)
{
    struct access access = { collector->stmt,
                             collector->scope,
                             lvalue,
                             is_write,
                             certain && collector->certain,
                             certain,
                             .size = size,
                             .assumptions = g_ptr_array_new() };
    struct expr *place = lvalue;
    if (lvalue->kind == EXPR_MEMBER && lvalue->field->width_bits) {
        /* A store to a bit-field rewrites its neighbours. */
        place = lvalue->operands[0];
        access.size = poly_constant(place->type->size);
        access.certain = access.in_full = false;
    }
    access.address = address_of_lvalue(place, access.assumptions);
    g_autoptr(GPtrArray) seen = g_ptr_array_new();
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    find_roots(collector, access.address.base, seen, roots);
    if (!roots->len)
        g_ptr_array_add(roots, access.address.base);
    struct address given = access.address;
    FOR_EACH(struct expr, root, roots) {
        if (root != given.base || roots->len > 1) {
            access.address = address_of_pointer(root, NULL);
            access.address.offset = NULL;
            access.certain = access.in_full = false;
        }
        access.is_own = is_own_base(collector, &access.address);
        g_ptr_array_add(collector->region->accesses, arena_copy(&access, sizeof access));
    }
}

static void add_whole(struct collector *collector, struct expr *lvalue, bool is_write, bool certain)
{
    if (!expr_is_register(lvalue))
        add_access(collector, lvalue, is_write, certain,
                   lvalue->type->size >= 0 ? poly_constant(lvalue->type->size) : NULL);
}

static void add_read(struct expr *lvalue, bool certain, void *collector)
{
    add_whole(collector, lvalue, false, certain);
}

/* As a comparison of plain elements does. */
static bool callback_reads_only_arguments(const struct stmt *call)
{
    const struct summary *summary = library_callback(call)->summary;
    const struct object_set *elements = pointsto_targets(call->arguments->pdata[0]);
    if (!summary || summary->writes || summary->statics || !elements || elements->unknown)
        return false;
    for (int i = 0; i < elements->count; i++)
        if (elements->members[i]->contents)
            return false;
    return true;
}

static void add_arguments(struct collector *collector, struct stmt *call)
{
    struct reach reach = reach_of_call(call);
    for (int writing = 0; writing < 2; writing++)
        for (guint at = 0; at < MIN(call->arguments->len, REACH_MAX_ARGUMENTS); at++) {
            if (!((writing ? reach.written_arguments : reach.read_arguments) >> at & 1))
                continue;
            if (reach_is_open(&reach, call, at))
                add_access(collector, reach_argument(call, at), writing, false, NULL);
            else
                add_whole(collector, reach_argument(call, at), writing, false);
        }
}

static void add_call(struct collector *collector, struct stmt *call)
{
    const struct library_function *known = library_callee(call);
    struct summary summary = summary_of_call(call);
    if (!known && !summary.unbounded)
        add_arguments(collector, call);
    if (!known || (library_callback(call) && !callback_reads_only_arguments(call)) ||
        summary.ordered || summary.unbounded)
        g_ptr_array_add(collector->region->calls, call);
    struct expr *bytes = library_byte_count(call);
    struct poly *size = bytes ? poly_modular(bytes) : NULL;
    for (int writing = 0; known && writing < 2; writing++)
        for (guint i = 0; i < call->arguments->len; i++) {
            struct expr *argument = call->arguments->pdata[i];
            char use = library_argument(known, i);
            if (argument->type->kind == TYPE_POINTER &&
                (use == 'm' || use == (writing ? 'w' : 'r')))
                add_access(collector, expr_deref(argument), writing, use == 'w' && size,
                           bytes && bytes->type->size < 8 ? poly_from_expr(bytes, NULL) : size);
        }
}

static void collect(struct collector *collector, struct stmt *stmt);

static void collect_inside(struct collector *collector, struct stmt *stmt, bool in_else)
{
    struct collector inner = *collector;
    inner.scope =
        arena_copy(&(struct scope){ collector->scope, stmt, in_else }, sizeof(struct scope));
    inner.certain &= stmt->kind == STMT_FOR && !stmt_jumps_out(stmt->body);
    collect(&inner, in_else ? stmt->otherwise : stmt->body);
}

static void collect(struct collector *collector, struct stmt *stmt)
{
    collector->stmt = stmt;
    stmt_visit_own_reads(stmt, add_read, collector);
    if (stmt->kind == STMT_CALL && !stmt->is_last_resort)
        add_call(collector, stmt);
    if (stmt->kind == STMT_OPAQUE)
        g_ptr_array_add(collector->region->calls, stmt);
    if (stmt->target && expr_is_register(stmt->target) && type_is_integer(stmt->target->type)) {
        struct access setting = { stmt, collector->scope, stmt->target, .is_write = true };
        g_ptr_array_add(collector->region->settings, arena_copy(&setting, sizeof setting));
    }
    if (stmt->target)
        add_whole(collector, stmt->target, true, true);
    if (stmt->kind == STMT_IF) {
        collect_inside(collector, stmt, false);
        collect_inside(collector, stmt, true);
    } else if (stmt_is_loop(stmt)) {
        collect_inside(collector, stmt, false);
    } else {
        struct collector inner = *collector;
        FOR_EACH_STMT(child, stmt) {
            collect(&inner, child);
            inner.certain = inner.certain && !stmt_jumps_out(child);
        }
    }
}

static const struct object_set *shared_objects(struct stmt *tree)
{
    const struct object_set *named = objects_unknown();
    g_autoptr(GPtrArray) vars = stmt_free_vars(tree);
    FOR_EACH(struct var, var, vars) {
        const struct object_set *held = pointsto_targets(expr_var(var));
        if (pointsto_is_anywhere(held) && type_holds_pointer(var->type))
            return held;
        if (!var_is_register(var))
            named = objects_union(named, pointsto_storage(expr_var(var)));
        named = objects_union(named, held);
    }
    return objects_reachable(named);
}

static bool add_named_by_callee(struct stmt *stmt, void *data)
{
    const struct object_set **shared = data;
    if (stmt->kind == STMT_CALL && !pointsto_is_anywhere(*shared))
        *shared = objects_union(*shared, objects_reachable(summary_of_call(stmt).statics));
    return false;
}

struct region *region_new(struct stmt *tree)
{
    struct region *region = g_new(struct region, 1);
    *region = (struct region){ .tree = tree,
                               .accesses = g_ptr_array_new(),
                               .calls = g_ptr_array_new(),
                               .settings = g_ptr_array_new(),
                               .declared = stmt_declared_vars(tree),
                               .assigned = stmt_assigned_registers(tree),
                               .definitions = g_hash_table_new(NULL, NULL),
                               .shared = shared_objects(tree),
                               .stable = g_hash_table_new(NULL, NULL),
                               .expansions = g_hash_table_new(NULL, NULL) };
    stmt_any(tree, add_named_by_callee, &region->shared);
    g_autoptr(GHashTable) sources =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    struct collector collector = { region, sources, .certain = true };
    stmt_any(tree, note_source, sources);
    stmt_any(tree, note_definitions, &collector);
    collect(&collector, tree);
    region_disown_published(region);
    return region;
}

void region_free(struct region *region)
{
    g_ptr_array_unref(region->accesses);
    g_ptr_array_unref(region->calls);
    g_ptr_array_unref(region->settings);
    g_hash_table_unref(region->declared);
    g_hash_table_unref(region->assigned);
    g_hash_table_unref(region->definitions);
    g_hash_table_unref(region->stable);
    g_hash_table_unref(region->expansions);
    g_free(region);
}
