/* Guesses the extents from the parameters that change from call to call, and proves a guess by
 * induction: the body's own accesses stay inside them, and so do those of its recursive calls. */
#include "compiler/analysis/extents.h"

#include "compiler/analysis/arrays.h"
#include "compiler/analysis/relations.h"
#include "compiler/analysis/summary.h"
#include "compiler/ir/print.h"

enum { MAX_CHANGING_PARAMETERS = 4 };

struct prover {
    struct function *function;
    struct stmt *entry; /* the branch that assumes the precondition */
    struct stmt *tree;
    const struct region *region;
    GPtrArray *calls, *accesses; /* to itself; to what some call writes */
    GPtrArray *bases;
    GHashTable *initial; /* parameter that the body assigns, to its value on entry */
    guint furthest;      /* the first access that no guess has covered */
};

static struct expr *argument_for(struct expr *expr, void *data)
{
    const struct stmt *call = data;
    guint at;
    if (expr->kind != EXPR_VAR ||
        !g_ptr_array_find(call->value->function->parameters, expr->var, &at))
        return NULL;
    return expr_cast(expr->type, call->arguments->pdata[at]);
}

struct expr *expr_at_call(struct expr *expr, const struct stmt *call)
{
    return expr_map(expr, argument_for, (void *)call);
}

static struct expr *as_number(struct expr *value)
{
    return value->type->kind == TYPE_POINTER ? address_plus(value, poly_constant(0))
                                             : expr_cast(type_int64(), value);
}

static bool is_inside(const struct prover *prover, Relations *relations, const GArray *extents,
                      struct stmt *stmt, struct expr *read, struct extent part)
{
    for (guint i = 0; i < extents->len; i++) {
        struct extent whole = g_array_index(extents, struct extent, i);
        struct expr *first = expr_map(whole.first, expr_look_up, prover->initial);
        struct expr *end = expr_map(whole.end, expr_look_up, prover->initial);
        if (relations_imply(relations, stmt, read, expr_binary(OP_GE, part.first, first)) &&
            relations_imply(relations, stmt, read, expr_binary(OP_LE, part.end, end)))
            return true;
    }
    return false;
}

static bool sets_otherwise_than_by_allocating(struct stmt *stmt, void *pointer)
{
    return stmt->target == pointer && !stmt_allocates(stmt);
}

static bool is_own_memory(const struct prover *prover, struct expr *pointer)
{
    struct address address = address_of_pointer(pointer, NULL);
    if (address.object)
        return g_hash_table_contains(prover->region->declared, address.object);
    return expr_is_register(address.base) &&
           g_hash_table_contains(prover->region->declared, address.base->var) &&
           !stmt_any(prover->tree, sets_otherwise_than_by_allocating, address.base);
}

/* `starts` has the pointer at which each extent's array starts. */
static bool proves(struct prover *prover, Relations *relations, const GArray *extents,
                   const GPtrArray *starts)
{
    FOR_EACH(struct access, access, prover->accesses) {
        struct expr *first = as_number(expr_address(access->lvalue));
        struct extent bytes = { first, access->size
                                           ? expr_binary(OP_ADD, first,
                                                         poly_to_expr(access->size, type_int64()))
                                           : NULL };
        if (!bytes.end || !is_inside(prover, relations, extents, access->stmt,
                                     access->is_write ? NULL : access->lvalue, bytes)) {
            prover->furthest = MAX(prover->furthest, access_at);
            return false;
        }
    }
    FOR_EACH(struct stmt, call, prover->calls)
        for (guint i = 0; i < extents->len; i++) {
            struct extent own = g_array_index(extents, struct extent, i);
            struct extent part = { expr_at_call(own.first, call), expr_at_call(own.end, call) };
            if (!is_own_memory(prover, expr_at_call(starts->pdata[i], call)) &&
                !is_inside(prover, relations, extents, call, NULL, part))
                return false;
        }
    return true;
}

/* Keeps those of the hopes that every recursive call passes on, and gives the relations under them.
 */
static Relations *assume_what_lasts(struct prover *prover, GPtrArray *hopes)
{
    for (;;) {
        prover->entry->value = expr_int(type_int(), 1);
        FOR_EACH(struct expr, hope, hopes)
            prover->entry->value = condition_and(prover->entry->value, hope);
        Relations *relations = relations_new(prover->tree, NULL);
        guint before = hopes->len;
        FOR_EACH(struct stmt, call, prover->calls)
            for (guint i = hopes->len; i-- > 0;)
                if (!relations_imply(relations, call, NULL, expr_at_call(hopes->pdata[i], call)))
                    g_ptr_array_remove_index(hopes, i);
        if (hopes->len == before)
            return relations;
        relations_free(relations);
    }
}

static void hope_for_order(GPtrArray *hopes, struct expr *low, struct expr *high)
{
    bool are_pointers = low->type->kind == TYPE_POINTER;
    struct expr *a = are_pointers ? low : as_number(low),
                *b = are_pointers ? high : as_number(high);
    g_ptr_array_add(hopes, expr_binary(OP_LE, a, b));
    g_ptr_array_add(hopes, expr_binary(OP_LT, a, b));
}

/* So that neither arithmetic on an index, nor a cast of it, wraps. */
static void hope_for_index(GPtrArray *hopes, struct expr *index)
{
    if (index->kind != EXPR_VAR || index->type->kind == TYPE_POINTER)
        return;
    g_ptr_array_add(hopes, expr_binary_int(OP_GE, as_number(index), 0));
    g_ptr_array_add(hopes, expr_binary_int(OP_LE, as_number(index), INT32_MAX / 2));
}

static int64_t element_bytes(const struct expr *base)
{
    const struct type *element = base->type->element;
    if (base->kind == EXPR_ADDRESS && element->kind == TYPE_ARRAY)
        element = element->element;
    return MAX(element->size, 1);
}

static struct expr *advanced(struct expr *base, struct expr *elements)
{
    return expr_binary(OP_ADD, as_number(base),
                       expr_binary_int(OP_MUL, elements, element_bytes(base)));
}

/* Tries the elements from `low` to `high` in every array, without the last and then with it. With
 * `is_count`, `high` counts from `low`. Two pointers bound one array by themselves. */
static struct extents *try_bounds(struct prover *prover, struct expr *low, struct expr *high,
                                  bool is_count)
{
    g_autoptr(GPtrArray) hopes = g_ptr_array_new();
    hope_for_index(hopes, low);
    hope_for_index(hopes, high);
    hope_for_order(hopes, is_count ? expr_int(high->type, 0) : low, high);
    g_autoptr(Relations) relations = assume_what_lasts(prover, hopes);

    bool are_pointers = low->type->kind == TYPE_POINTER;
    g_autoptr(GPtrArray) starts = g_ptr_array_copy(prover->bases, NULL, NULL);
    struct expr *size =
        is_count ? as_number(high) : expr_binary(OP_SUB, as_number(high), as_number(low));
    if (are_pointers) {
        g_ptr_array_set_size(starts, 0);
        g_ptr_array_add(starts, low);
        size = expr_binary_int(OP_DIV, size, element_bytes(low));
    }
    for (int last = 0; last < 2; last++) {
        g_autoptr(GArray) items = g_array_new(false, false, sizeof(struct extent));
        FOR_EACH(struct expr, base, starts) {
            struct extent extent = { are_pointers ? as_number(low) : advanced(base, as_number(low)),
                                     NULL };
            struct expr *end =
                is_count ? expr_binary(OP_ADD, as_number(low), size) : as_number(high);
            extent.end = are_pointers ? advanced(high, expr_int(type_int64(), last))
                                      : advanced(base, expr_binary_int(OP_ADD, end, last));
            g_array_append_val(items, extent);
        }
        if (proves(prover, relations, items, starts))
            return arena_copy(
                &(struct extents){ g_steal_pointer(&items), prover->entry->value, size },
                sizeof(struct extents));
    }
    return NULL;
}

static GPtrArray *changing_parameters(const struct prover *prover)
{
    GPtrArray *changing = g_ptr_array_new();
    FOR_EACH(struct var, parameter, prover->function->parameters) {
        struct expr *own = expr_var(parameter);
        bool changes = false;
        FOR_EACH(struct stmt, call, prover->calls)
            changes |= var_is_register(parameter) && expr_at_call(own, call) != own;
        if (changes && (own->type->kind == TYPE_INT || own->type->kind == TYPE_POINTER) &&
            changing->len < MAX_CHANGING_PARAMETERS)
            g_ptr_array_add(changing, own);
    }
    return changing;
}

static struct extents *try_guesses(struct prover *prover)
{
    g_autoptr(GPtrArray) changing = changing_parameters(prover);
    struct extents *found = NULL;
    for (int is_count = 0; is_count < 2; is_count++)
        for (guint i = 0; i < changing->len; i++)
            for (guint j = i + 1; !found && j < changing->len; j++) {
                struct expr *low = changing->pdata[i], *high = changing->pdata[j];
                if (low->type->kind == TYPE_POINTER ? high->type == low->type && !is_count
                                                    : high->type->kind == TYPE_INT)
                    found = try_bounds(prover, low, high, is_count);
            }
    FOR_EACH(struct expr, count, changing)
        if (!found && count->type->kind == TYPE_INT)
            found = try_bounds(prover, expr_int(count->type, 0), count, true);
    return found;
}

static bool is_foreign_variable(struct expr *expr, void *function)
{
    return expr->kind == EXPR_VAR && expr->var->storage == STORAGE_LOCAL &&
           !(var_is_register(expr->var) &&
             g_ptr_array_find(((struct function *)function)->parameters, expr->var, NULL));
}

/* Collects the recursive calls, and the accesses that need an extent. Gives any obstacle. */
static const char *survey(struct prover *prover)
{
    const struct region *region = prover->region;
    const struct object_set *written = NULL;
    FOR_EACH(struct access, access, region->accesses)
        if (access->is_write && !access->is_own)
            written = objects_union(written, pointsto_storage(access->lvalue));
    FOR_EACH(struct stmt, call, region->calls) {
        struct summary summary = summary_of_call(call);
        const struct object_set *writes = region_shared_objects(region, summary.writes);
        if (stmt_calls(call, prover->function))
            g_ptr_array_add(prover->calls, call);
        else if (pointsto_overlap(writes, writes) || pointsto_overlap(summary.reads, written))
            return arena_printf("the call at line %d touches memory that is written",
                                call->loc.line);
    }
    FOR_EACH(struct access, access, region->accesses) {
        struct expr *base = access->address.base;
        if (access->is_own || !pointsto_overlap(pointsto_storage(access->lvalue), written))
            continue;
        if (expr_any(base, is_foreign_variable, prover->function) || !region_keeps(region, base) ||
            (access->lvalue->kind == EXPR_MEMBER && access->lvalue->field->width_bits) ||
            access->lvalue->kind == EXPR_VAR)
            return arena_printf("several calls may use %s at line %d", expr_text(access->lvalue),
                                access->stmt->loc.line);
        g_ptr_array_add(prover->accesses, access);
        if (!g_ptr_array_find(prover->bases, base, NULL))
            g_ptr_array_add(prover->bases, base);
    }
    return NULL;
}

static bool require_pointer(struct expr *expr, void *condition)
{
    struct expr **all = condition;
    if (expr->kind == EXPR_INDEX && expr->operands[0]->type->kind == TYPE_POINTER)
        *all = condition_and(
            expr_binary(OP_NE, expr->operands[0], expr_int(expr->operands[0]->type, 0)), *all);
    return false;
}

struct extents *extents_find(struct function *function, struct stmt *tree, const char **reason)
{
    sentinels_track(tree);
    g_autoptr(GHashTable) initial = g_hash_table_new(NULL, NULL);
    struct stmt *whole = stmt_block(tree->loc);
    FOR_EACH(struct var, parameter, function->parameters)
        if (var_is_register(parameter) && stmt_assigns(tree, parameter))
            g_hash_table_insert(initial, expr_var(parameter),
                                block_let(whole, parameter->name, expr_var(parameter)));
    g_autoptr(Region) region = region_new(tree);
    g_autoptr(GPtrArray) calls = g_ptr_array_new();
    g_autoptr(GPtrArray) accesses = g_ptr_array_new();
    g_autoptr(GPtrArray) bases = g_ptr_array_new();
    struct stmt *entry = stmt_if(tree->loc, expr_int(type_int(), 1), tree, NULL);
    block_append(whole, entry);
    struct prover prover = { function, entry, whole, region, calls, accesses, bases, initial, 0 };
    if ((*reason = survey(&prover)))
        return NULL;
    if (!accesses->len)
        return arena_copy(&(struct extents){ g_array_new(false, false, sizeof(struct extent)),
                                             entry->value, NULL },
                          sizeof(struct extents));
    struct extents *found = try_guesses(&prover);
    /* An array may be reached through a pointer that the function would not have followed. */
    FOR_EACH(struct expr, base, bases)
        if (found)
            expr_any(base, require_pointer, &found->precondition);
    const struct access *obstacle = accesses->pdata[prover.furthest];
    *reason = arena_printf("%s at line %d may lie outside the range that its arguments give",
                           expr_text(obstacle->lvalue), obstacle->stmt->loc.line);
    return found;
}
