#include "compiler/analysis/library.h"
#include "compiler/normalize/passes.h"

static bool takes_scalars(const struct stmt *call)
{
    FOR_EACH(struct expr, argument, call->arguments)
        if (argument->type->kind == TYPE_POINTER || !type_is_scalar(argument->type))
            return false;
    return type_is_scalar(call->value->function->type->element);
}

static void replace_stmt(struct stmt *stmt, struct stmt *replacement)
{
    stmt_detach(stmt);
    block_append(stmt, replacement);
}

static struct expr *pointee_of_size(struct expr *pointer, const struct expr *bytes)
{
    pointer = expr_uncast_pointer(pointer);
    struct type *type = pointer->type->element;
    bool fits = pointer->type->kind == TYPE_POINTER &&
                (type->kind == TYPE_INT || type->kind == TYPE_FLOAT) && type->size <= 8 &&
                expr_is_int(bytes, type->size);
    return fits && pointer->kind == EXPR_ADDRESS ? pointer->operands[0] : NULL;
}

/* memcpy(&bits, &a[i], sizeof bits) is bits = *(uint64_t *)&a[i]. */
static bool lower_small_copy(struct stmt *call)
{
    if (call->target || call->arguments->len != 3 ||
        !library_is_one_of(call->value->function, "memcpy"))
        return false;
    struct expr **arguments = (struct expr **)call->arguments->pdata;
    struct expr *to = pointee_of_size(arguments[0], arguments[2]);
    struct expr *from = pointee_of_size(arguments[1], arguments[2]);
    if (!to || !from || to->kind != EXPR_VAR || !expr_root_var(from))
        return false;
    from = expr_deref(expr_cast(type_pointer(to->type), expr_address(from)));
    replace_stmt(call, stmt_assign(call->loc, to, from));
    return true;
}

static bool lower_library_call(struct stmt *call)
{
    const struct library_function *known = library_callee(call);
    if (!known)
        return false;
    bool is_pure = known->kind == LIBRARY_PURE ||
                   (known->kind == LIBRARY_MATH && !program_habits()->reads_errno);
    if (!is_pure || !call->target || !takes_scalars(call))
        return lower_small_copy(call);
    struct expr *value = expr_call(call->value->function, (int)call->arguments->len,
                                   (struct expr **)call->arguments->pdata);
    replace_stmt(call, stmt_assign(call->loc, call->target, value));
    return true;
}

static bool matches(const struct type *a, const struct type *b)
{
    return a == b || (a->kind == TYPE_POINTER && b->kind == TYPE_POINTER);
}

static bool fits_callee(const struct stmt *call, const struct function *callee)
{
    if (callee->type->is_variadic || call->arguments->len != callee->parameters->len ||
        (call->target && !matches(call->target->type, callee->type->element)))
        return false;
    for (guint i = 0; i < call->arguments->len; i++) {
        const struct type *given = ((struct expr *)call->arguments->pdata[i])->type;
        const struct type *wanted = ((struct var *)callee->parameters->pdata[i])->type;
        if (!matches(given, wanted) && !(type_is_scalar(given) && type_is_scalar(wanted)))
            return false;
    }
    return true;
}

static bool can_inline(const struct stmt *call, struct function *callee)
{
    /* What an allocator returns is known apart, call by call, only from outside it. */
    if (call->is_last_resort || function_is_allocator(callee))
        return false;
    return callee->body && callee->summary && !callee->summary->is_recursive &&
           !callee->summary->has_opaque && !callee->summary->unbounded && fits_callee(call, callee);
}

/* Inlined locals share a frame, where those of calls took turns, so they use up the budget too. */
static int inlining_weight(const struct function *callee)
{
    enum { BYTES_PER_WEIGHT = 128 };
    return (int)MIN(stmt_weight(callee->body) + stmt_stack_bytes(callee->body) / BYTES_PER_WEIGHT,
                    INT32_MAX);
}

static void lower_returns(struct stmt *stmt, struct expr *target, struct stmt *exit)
{
    if (stmt->kind != STMT_RETURN) {
        FOR_EACH_STMT(child, stmt)
            lower_returns(child, target, exit);
        return;
    }
    struct expr *value = stmt_detach(stmt)->value;
    if (target && value)
        block_append(stmt, stmt_assign(stmt->loc, target, value));
    block_append(stmt, stmt_leave(stmt->loc, exit));
}

static bool mark_inlined(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    stmt->is_inlined = true;
    return false;
}

static void inline_call(struct stmt *block, const struct function *callee)
{
    struct stmt *call = stmt_detach(block);
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < call->arguments->len; i++) {
        struct var *parameter = var_copy(callee->parameters->pdata[i]);
        parameter->is_const = parameter->is_restrict = false;
        g_hash_table_insert(copies, callee->parameters->pdata[i], parameter);
        block_append(block, stmt_declare(call->loc, parameter));
        block_append(block, stmt_assign(call->loc, expr_var(parameter), call->arguments->pdata[i]));
    }
    struct stmt *body = stmt_clone_with(callee->body, copies);
    stmt_any(body, mark_inlined, NULL);
    lower_returns(body, call->target, body);
    block_append(block, body);
}

bool works_in_place(struct stmt *call, G_GNUC_UNUSED void *data)
{
    const struct function *callee = stmt_callee(call);
    return callee && callee->body && callee->summary->has_loop && stmt_repeats_pointer(call);
}

static bool inline_within(struct stmt *block, bool in_loop, int *budget)
{
    bool changed = false;
    if (block->kind == STMT_CALL && block->value->kind == EXPR_FUNCTION) {
        struct function *callee = block->value->function;
        if (!callee->body)
            return lower_library_call(block);
        int weight = can_inline(block, callee) ? inlining_weight(callee) : INT32_MAX;
        /* Outside loops, a callee's own loops are planned where they stand. */
        if (weight > *budget ||
            (!in_loop && callee->summary->has_loop && !works_in_place(block, NULL)))
            return false;
        *budget -= weight;
        inline_call(block, callee);
        fold_constants(block_last(block));
        changed = true;
    }
    FOR_EACH_STMT(child, block)
        changed |= inline_within(child, in_loop || stmt_is_loop(block), budget);
    return changed;
}

bool inline_calls(struct stmt *block, bool inlines_all, int *budget)
{
    return inline_within(block, inlines_all, budget);
}

static bool calls_itself_or_unknown(struct stmt *stmt, void *helper)
{
    return stmt->kind == STMT_CALL && (!stmt_callee(stmt) || stmt_callee(stmt) == helper);
}

/* Takes a `void *` and gives one back, as wrappers of realloc and checks for NULL do. */
static bool is_generic_helper(struct function *function)
{
    enum { MAX_WEIGHT = 150 };
    struct type *generic = type_pointer(type_void());
    if (!function || !function->body || function->type->element != generic)
        return false;
    bool takes_one = false;
    FOR_EACH(struct var, parameter, function->parameters)
        takes_one |= parameter->type == generic;
    return takes_one && inlining_weight(function) <= MAX_WEIGHT &&
           !stmt_contains_loop(function->body) &&
           !stmt_contains_kind(function->body, STMT_OPAQUE) &&
           !stmt_any(function->body, calls_itself_or_unknown, function);
}

static bool make_original(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    if (stmt->var)
        stmt->var->source = NULL;
    return false;
}

static void inline_helpers_in(struct stmt *tree, int depth)
{
    FOR_EACH_STMT(child, tree)
        inline_helpers_in(child, depth);
    for (guint at = tree->kind == STMT_BLOCK && depth > 0 ? tree->children->len : 0; at-- > 0;) {
        struct stmt *call = block_at(tree, at);
        struct function *callee = call->kind == STMT_CALL ? stmt_callee(call) : NULL;
        if (!is_generic_helper(callee) || !call->target || call->text_end ||
            !fits_callee(call, callee))
            continue;
        inline_call(call, callee);
        stmt_any(call, make_original, NULL);
        tidy_blocks(call);
        inline_helpers_in(call, depth - 1);
        g_ptr_array_remove_index(tree->children, at);
        FOR_EACH(struct stmt, stmt, call->children)
            block_insert(tree, at + stmt_at, stmt);
    }
}

void inline_generic_helpers(struct program *program)
{
    enum { MAX_DEPTH = 2 };
    FOR_EACH(struct function, function, program->functions)
        if (function->body)
            inline_helpers_in(function->body, MAX_DEPTH);
}
