/* Every statement is applied to the sets, again and again, until none grows. Integers carry
 * pointers too, since a program may copy a pointer byte by byte. A set that grows too large
 * becomes `unknown`, and its members escape. */
#include "compiler/analysis/pointsto.h"

#include "compiler/analysis/library.h"
#include "compiler/analysis/polynomial.h"

#include <string.h>

enum { MAX_SET = 40 };
static const uint64_t ANY_SLOT = UINT64_MAX;

static struct {
    bool changed, solved;
    bool types_matter;
    GHashTable *objects; /* by variable, function, or allocating call */
    GHashTable *results; /* function to the object that holds what it returns */
    GHashTable *clones;  /* call to a table from the wrapper's objects to the call's own */
    GPtrArray *escaped;
    struct function *function; /* whose statements are being applied */
} state;

static const struct object_set anywhere = { .unknown = true, .inside = true };

static const struct object_set *join(const struct object_set *a, const struct object_set *b)
{
    return a == &anywhere || b == &anywhere ? &anywhere : objects_union(a, b);
}

static struct object *object_in(GHashTable *table, const void *key)
{
    struct object *object = g_hash_table_lookup(table, key);
    if (!object)
        g_hash_table_insert(table, (void *)key, object = object_new());
    return object;
}

static struct object *object_of_var(const struct var *var)
{
    struct var *original = (struct var *)(var->source ? var->source : var);
    struct object *object = g_hash_table_lookup(state.objects, original);
    if (!object) {
        object = object_in(state.objects, original);
        object->var = original;
        object->contents = state.solved ? &anywhere : NULL;
    }
    return object;
}

static void escape_object(struct object *object)
{
    if (object->escaped)
        return;
    object->escaped = state.changed = true;
    object->contents = join(object->contents, objects_unknown());
    g_ptr_array_add(state.escaped, object);
}

static void escape(const struct object_set *set)
{
    for (int i = 0; set && i < set->count; i++)
        escape_object(set->members[i]);
}

static bool is_unescaped(const struct object *object, G_GNUC_UNUSED const void *data)
{
    return !object->escaped;
}

static void add_contents(struct object *object, const struct object_set *added)
{
    if (object->contents && object->contents->unknown)
        added = objects_filter(added, is_unescaped, NULL);
    const struct object_set *grown = join(object->contents, added);
    if (grown == object->contents)
        return;
    state.changed = true;
    if (grown->count > MAX_SET) {
        escape(grown);
        grown = objects_unknown();
    }
    object->contents = grown;
}

static const struct object_set *load(const struct object_set *from)
{
    if (from == &anywhere)
        return from;
    const struct object_set *loaded = from && from->unknown ? objects_unknown() : NULL;
    for (int i = 0; from && i < from->count; i++)
        loaded = join(loaded, from->members[i]->contents);
    return loaded;
}

static void store(const struct object_set *into, const struct object_set *value)
{
    if (into && into->unknown)
        escape(value);
    for (int i = 0; value && into && i < into->count; i++)
        add_contents(into->members[i], value);
}

static const struct object_set *single(struct object *object)
{
    if (!object->alone)
        object->alone = objects_single(object);
    return object->alone;
}

const struct object_set *pointsto_storage(struct expr *lvalue)
{
    if (!state.objects)
        return &anywhere;
    if (lvalue->kind == EXPR_VAR) {
        struct object *object = object_of_var(lvalue->var);
        return object->stands_for ? object->stands_for : single(object);
    }
    if (lvalue->kind == EXPR_INDEX && lvalue->operands[0]->type->kind == TYPE_POINTER)
        return pointsto_targets(lvalue->operands[0]);
    if (lvalue->kind == EXPR_INDEX || lvalue->kind == EXPR_MEMBER)
        return pointsto_storage(lvalue->operands[0]);
    return lvalue->kind == EXPR_STRING ? single(object_in(state.objects, &state)) : &anywhere;
}

/* The fields of an object share one set. To tell them apart, each object remembers the offsets of
 * the fields that pointers to it were stored in. An integer field holds no pointer. */
static uint64_t slot_of(const struct expr *lvalue)
{
    if (lvalue->kind != EXPR_MEMBER || !type_is_scalar(lvalue->type))
        return ANY_SLOT;
    for (const struct expr *whole = lvalue; whole->count && expr_is_lvalue(whole);) {
        whole = whole->operands[0];
        if (whole->type->is_union)
            return ANY_SLOT;
        if (whole->type->kind == TYPE_POINTER)
            break;
    }
    return lvalue->type->kind == TYPE_POINTER ? 1ULL << lvalue->field->offset_bits / 32 % 64 : 0;
}

static void note_slots(const struct object_set *targets, uint64_t slots)
{
    for (int i = 0; targets && i < targets->count; i++) {
        state.changed |= (slots & ~targets->members[i]->slots) != 0;
        targets->members[i]->slots |= slots;
    }
}

static bool is_in_slot(const struct object *object, const void *slot)
{
    return object->slots & *(const uint64_t *)slot;
}

static const struct object_set *load_slot(struct expr *lvalue)
{
    uint64_t slot = slot_of(lvalue);
    const struct object_set *loaded = slot ? load(pointsto_storage(lvalue)) : NULL;
    return slot == ANY_SLOT ? loaded : objects_filter(loaded, is_in_slot, &slot);
}

static void store_slot(struct expr *lvalue, const struct object_set *value)
{
    uint64_t slot = slot_of(lvalue);
    if (slot)
        store(pointsto_storage(lvalue), value);
    /* A copy of a whole record keeps each pointer in its field. */
    if (lvalue->kind != EXPR_VAR && lvalue->type->kind != TYPE_RECORD)
        note_slots(value, slot);
}

static const struct object_set *targets_of_cast(struct expr *cast)
{
    struct expr *operand = cast->operands[0];
    const struct object_set *carried = pointsto_targets(operand);
    bool to_pointer = cast->type->kind == TYPE_POINTER;
    if (to_pointer == (operand->type->kind == TYPE_POINTER))
        return carried;
    if (!to_pointer && !state.solved)
        escape(carried);
    return to_pointer ? join(carried, objects_unknown()) : NULL;
}

static const struct object_set *targets_of_address(struct expr *lvalue)
{
    const struct object_set *storage = pointsto_storage(lvalue);
    for (; lvalue->kind == EXPR_INDEX || lvalue->kind == EXPR_MEMBER;
         lvalue = lvalue->operands[0]) {
        if (lvalue->kind == EXPR_INDEX ? !expr_is_int(lvalue->operands[1], 0)
                                       : lvalue->field->offset_bits != 0)
            return objects_inside(storage);
        if (lvalue->operands[0]->type->kind == TYPE_POINTER)
            break;
    }
    return storage;
}

const struct object_set *pointsto_targets(struct expr *value)
{
    if (!state.objects)
        return &anywhere;
    if (value->type->kind == TYPE_FLOAT || value->type->kind == TYPE_BOOL ||
        op_is_comparison(value->op))
        return NULL;
    if (expr_is_lvalue(value))
        return load_slot(value);
    switch (value->kind) {
    case EXPR_INT:
        return value->type->kind == TYPE_POINTER && value->value ? objects_unknown() : NULL;
    case EXPR_FUNCTION: {
        struct object *object = object_in(state.objects, value->function);
        object->function = value->function;
        return single(object);
    }
    case EXPR_ADDRESS:
        return targets_of_address(value->operands[0]);
    case EXPR_CAST:
        return targets_of_cast(value);
    case EXPR_CALL:
        return value->type->kind == TYPE_POINTER ? objects_unknown() : NULL;
    case EXPR_PRIMITIVE:
        return &anywhere;
    default: {
        const struct object_set *carried = NULL;
        for (int i = value->kind == EXPR_SELECT; i < value->count; i++)
            carried = join(carried, pointsto_targets(value->operands[i]));
        return value->kind == EXPR_SELECT ? carried : objects_inside(carried);
    }
    }
}

/* The objects that stand for one call's share of a callee's. */
struct cloning {
    GHashTable *clones;
    const struct function *builder; /* if all that it makes is cloned; else only the result is */
    GPtrArray *reached;
};

static const struct object_set *clones_of(struct cloning *cloning, const struct object_set *set)
{
    const struct object_set *result = set && set->unknown ? objects_unknown() : NULL;
    for (int i = 0; set && i < set->count; i++) {
        struct object *object = set->members[i];
        if (!cloning->builder || object->maker == cloning->builder) {
            object = object_in(cloning->clones, object);
            object->parent = set->members[i];
            object->maker = state.function;
            if (!g_ptr_array_find(cloning->reached, object, NULL))
                g_ptr_array_add(cloning->reached, object);
        }
        result = join(result, single(object));
    }
    return result;
}

static const struct object_set *clones_as_placed(struct cloning *cloning,
                                                 const struct object_set *set)
{
    const struct object_set *clones = clones_of(cloning, set);
    return set && set->inside ? objects_inside(clones) : clones;
}

/* What a call of an allocation wrapper, or of a builder, returns. */
static const struct object_set *clone_objects(struct stmt *call, struct function *callee,
                                              const struct object_set *inner)
{
    GHashTable *clones = g_hash_table_lookup(state.clones, call);
    if (!clones)
        g_hash_table_insert(state.clones, call, clones = g_hash_table_new(NULL, NULL));
    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    struct cloning cloning = { clones, function_is_builder(callee) ? callee : NULL, reached };
    const struct object_set *result =
        (function_is_allocator(callee) ? clones_of : clones_as_placed)(&cloning, inner);
    FOR_EACH(struct object, clone, reached) {
        const struct object_set *contents = clone->parent->contents;
        add_contents(clone, cloning.builder ? clones_as_placed(&cloning, contents) : contents);
        if (cloning.builder)
            note_slots(single(clone), clone->parent->slots);
        if (clone->parent->escaped)
            escape_object(clone);
    }
    return result;
}

static const struct object_set *call_unknown(struct stmt *call, guint first)
{
    for (guint i = first; i < call->arguments->len; i++)
        escape(pointsto_targets(call->arguments->pdata[i]));
    return objects_unknown();
}

static const struct type *pointee_type(struct expr *pointer)
{
    return expr_uncast(pointer)->type->element;
}

static const struct object_set *call_library(struct stmt *call, struct function *function)
{
    const struct library_function *known = library_callee(call);
    if (!known)
        return call_unknown(call, 0);
    struct expr **arguments = (struct expr **)call->arguments->pdata;
    const struct object_set *first = call->arguments->len ? pointsto_targets(arguments[0]) : NULL;
    const struct object_set *result = known->returns_argument ? first : NULL;
    if (known->kind != LIBRARY_ALLOCATE)
        result = objects_inside(result);
    if (known->copies_pointers && call->arguments->len > 1) {
        const struct object_set *copied = load(pointsto_targets(arguments[1]));
        store(first, copied);
        const struct type *type = pointee_type(arguments[0]);
        if (type != pointee_type(arguments[1]) || !type || type->kind != TYPE_RECORD)
            note_slots(copied, ANY_SLOT);
    }
    if (library_callback(call))
        FOR_EACH(struct var, parameter, library_callback(call)->parameters)
            add_contents(object_of_var(parameter), objects_inside(first));
    if (known->kind == LIBRARY_ALLOCATE) {
        struct object *fresh = object_in(state.objects, call);
        fresh->allocation = call;
        fresh->maker = state.function;
        add_contents(fresh, load(result));
        result = join(result, single(fresh));
        if (function->type->element->kind == TYPE_POINTER)
            return result;
        store(first, result);
        note_slots(result, ANY_SLOT);
        return NULL;
    }
    /* A pointer may be written to a file and read back. */
    if (known->kind == LIBRARY_ORDERED && library_argument(known, 1) == '-' && first) {
        if (library_argument(known, 0) == 'r')
            escape(load(first));
        else if (library_argument(known, 0) == 'm')
            store(first, objects_unknown());
    }
    bool gives_own = !known->returns_argument && function->type->element->kind == TYPE_POINTER;
    return gives_own ? objects_unknown() : result;
}

static const struct object_set *call_function(struct stmt *call, struct function *function)
{
    if (!function->body)
        return call_library(call, function);
    guint named = MIN(call->arguments->len, function->parameters->len);
    for (guint i = 0; i < named; i++)
        add_contents(object_of_var(function->parameters->pdata[i]),
                     pointsto_targets(call->arguments->pdata[i]));
    call_unknown(call, named);
    const struct object_set *result = object_in(state.results, function)->contents;
    return function_is_allocator(function) || function_is_builder(function)
               ? clone_objects(call, function, result)
               : result;
}

static void apply_call(struct stmt *call)
{
    const struct object_set *callees = pointsto_targets(call->value);
    const struct object_set *result = callees && callees->unknown ? call_unknown(call, 0) : NULL;
    for (int i = 0; callees && i < callees->count; i++)
        if (callees->members[i]->function)
            result = join(result, call_function(call, callees->members[i]->function));
    if (call->target)
        store_slot(call->target, result);
}

static void escape_named(struct expr *name)
{
    escape(name->kind == EXPR_VAR ? pointsto_storage(name) : pointsto_targets(name));
}

/* Gives every variable its object, and lets pointers that become integers escape. */
static bool visit_part(struct expr *expr, G_GNUC_UNUSED void *data)
{
    if (expr->kind == EXPR_VAR)
        object_of_var(expr->var);
    else if (expr->kind == EXPR_CAST && expr->operands[0]->type->kind == TYPE_POINTER)
        pointsto_targets(expr);
    return false;
}

static bool apply(struct stmt *stmt, void *function)
{
    stmt_any_own(stmt, visit_part, NULL);
    if (stmt->kind == STMT_ASSIGN) {
        store_slot(stmt->target, pointsto_targets(stmt->value));
    } else if (stmt->kind == STMT_CALL) {
        apply_call(stmt);
    } else if (stmt->kind == STMT_RETURN && stmt->value) {
        add_contents(object_in(state.results, function), pointsto_targets(stmt->value));
    } else if (stmt->kind == STMT_OPAQUE) {
        FOR_EACH(struct expr, name, stmt->arguments)
            escape_named(name);
        add_contents(object_in(state.results, function), objects_unknown());
    }
    return false;
}

static void apply_static(struct var *var)
{
    struct object *object = object_of_var(var);
    if (var->escapes || !var->unit)
        escape_object(object);
    for (guint i = 0; var->initial && i < var->initial->len; i++) {
        struct expr *value = g_array_index(var->initial, struct initial_value, i).value;
        expr_any(value, visit_part, NULL);
        add_contents(object, pointsto_targets(value));
        note_slots(pointsto_targets(value), ANY_SLOT);
    }
    if (!var->initial && var->mentions && var->mentions->len) {
        add_contents(object, objects_unknown());
        FOR_EACH(struct expr, name, var->mentions)
            escape_named(name);
    }
}

/* A builder may still copy a pointer into bytes of another type. What is found that way is no one
 * call's clone, and would miss all that is stored through those. */
static void escape_smuggled(const struct program *program)
{
    FOR_EACH(struct var, var, program->statics) {
        const struct object_set *held =
            type_holds_pointer(var->type) ? NULL : objects_reachable(object_of_var(var)->contents);
        for (int i = 0; held && i < held->count; i++)
            if (held->members[i]->maker && function_is_builder(held->members[i]->maker))
                escape_object(held->members[i]);
    }
}

static void apply_escapes(void)
{
    FOR_EACH(struct object, object, state.escaped) {
        escape(object->contents);
        if (object->parent)
            escape_object(object->parent);
        if (object->function) {
            FOR_EACH(struct var, parameter, object->function->parameters)
                add_contents(object_of_var(parameter), objects_unknown());
            escape(object_in(state.results, object->function)->contents);
        }
    }
}

/* The IR's types do not carry the attribute. */
static bool declares_may_alias(const struct unit *unit)
{
    return memmem(unit->text, unit->length, "may_alias", strlen("may_alias"));
}

void pointsto_solve(struct program *program)
{
    state.objects = g_hash_table_new(NULL, NULL);
    state.results = g_hash_table_new(NULL, NULL);
    state.clones = g_hash_table_new(NULL, NULL);
    state.escaped = g_ptr_array_new();
    state.solved = false;
    state.types_matter = true;
    FOR_EACH(struct unit, unit, program->units)
        state.types_matter &= !declares_may_alias(unit) &&
                              !g_ptr_array_find_with_equal_func(unit->flags, "-fno-strict-aliasing",
                                                                g_str_equal, NULL);
    FOR_EACH(struct var, var, program->statics)
        apply_static(var);
    FOR_EACH(struct function, function, program->functions) {
        FOR_EACH(struct var, parameter, function->parameters)
            object_of_var(parameter);
        if (function->escapes)
            escape_named(expr_function(function));
    }
    guint count = program->functions->len;
    for (bool forward = false, again = true; again; forward = !forward) {
        state.changed = false;
        for (guint i = 0; i < count; i++) {
            struct function *function = program->functions->pdata[forward ? i : count - 1 - i];
            state.function = function;
            if (function->body)
                stmt_any(function->body, apply, function);
        }
        escape_smuggled(program);
        apply_escapes();
        again = state.changed;
    }
    state.solved = true;
}

void pointsto_stand_in(struct var *var, struct expr *pointer)
{
    if (state.objects)
        object_of_var(var)->stands_for = pointsto_targets(pointer);
}

void pointsto_adopt(struct var *var, struct expr *value)
{
    if (state.objects)
        object_of_var(var)->contents = pointsto_targets(value);
}

bool pointsto_types_matter(void)
{
    return state.types_matter;
}

bool pointsto_is_anywhere(const struct object_set *set)
{
    return set == &anywhere;
}

bool pointsto_overlap(const struct object_set *a, const struct object_set *b)
{
    return (a == &anywhere && b) || (b == &anywhere && a) || objects_overlap(a, b);
}
