/* What a program does, anywhere, that limits how its code may be moved; and its checks for
 * failed allocations, which limit nothing. */
#include "compiler/analysis/library.h"
#include "compiler/analysis/summary.h"

#include <string.h>

static struct habits habits = { true, true, true, true, true, true, true };

const struct habits *program_habits(void)
{
    return &habits;
}

static bool note_habit(struct expr *expr, G_GNUC_UNUSED void *data)
{
    if (expr->kind == EXPR_STRING && strstr(expr->text, "%m"))
        habits.reads_errno = true;
    if (expr->kind != EXPR_FUNCTION || expr->function->unit)
        return false;
    habits.reads_errno |= library_is_one_of(expr->function, "__errno_location err warn verr vwarn");
    habits.sets_rounding |=
        library_is_one_of(expr->function, "fesetround fesetenv feupdateenv fesetmode");
    habits.watches_exceptions |=
        library_is_one_of(expr->function, "feenableexcept fetestexcept fegetexceptflag");
    habits.catches_signals |= library_is_one_of(expr->function, "signal sigaction sigset");
    habits.lends_buffers |=
        library_is_one_of(expr->function, "open_memstream fmemopen fopencookie initstate");
    /* What matters is code that runs on a small stack, or at the same time. */
    habits.starts_threads |= library_is_one_of(
        expr->function,
        "pthread_create thrd_create timer_create mq_notify dlopen makecontext sigaltstack clone");
    return false;
}

static bool is_call_of(struct stmt *stmt, void *names)
{
    return stmt_calls_library(stmt, names);
}

static bool calls_math(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    const struct library_function *known = stmt->kind == STMT_CALL ? library_callee(stmt) : NULL;
    return stmt->kind == STMT_CALL &&
           (known ? known->kind == LIBRARY_MATH : !is_call_of(stmt, "exit"));
}

/* In `p = malloc(n); if (!p) perror("malloc");` errno is the failed call's, whatever ran before. */
static bool reports_stale_errno(struct stmt *tree, bool after_failure)
{
    if (is_call_of(tree, "perror"))
        return !after_failure;
    struct expr *result = NULL;
    FOR_EACH_STMT(child, tree) {
        bool tests_result = child->kind == STMT_IF && result && result->kind == EXPR_VAR &&
                            expr_mentions(child->value, result->var);
        if (reports_stale_errno(child, after_failure || tests_result))
            return true;
        if (tests_result || child->kind == STMT_DECLARE)
            continue;
        if (is_call_of(child, "malloc calloc realloc aligned_alloc fopen open"))
            result = child->target;
        else if (child->kind == STMT_ASSIGN && result && result->kind == EXPR_VAR &&
                 expr_mentions(child->value, result->var))
            result = child->target;
        else
            result = NULL;
        after_failure &= !stmt_any(child, calls_math, NULL) || is_call_of(child, "perror");
    }
    return false;
}

static bool has_allocated(const GPtrArray *fresh, struct expr *pointer)
{
    while (pointer->kind == EXPR_CAST && pointer->type->kind == TYPE_POINTER)
        pointer = pointer->operands[0];
    return g_ptr_array_find((GPtrArray *)fresh, pointer, NULL);
}

static bool is_failure_test(const GPtrArray *fresh, struct expr *test)
{
    if (test->op == OP_LOGICAL_OR)
        return is_failure_test(fresh, test->operands[0]) &&
               is_failure_test(fresh, test->operands[1]);
    return (test->op == OP_NOT || (test->op == OP_EQ && expr_is_int(test->operands[1], 0))) &&
           has_allocated(fresh, test->operands[0]);
}

static bool ends_program(const struct stmt *stmt, int depth)
{
    if (stmt->kind == STMT_BLOCK)
        return stmt->children->len && !stmt_jumps_out((struct stmt *)stmt) &&
               ends_program(block_last(stmt), depth);
    if (stmt->kind != STMT_CALL || stmt->value->kind != EXPR_FUNCTION)
        return false;
    const struct function *callee = stmt->value->function;
    return callee->body ? depth > 0 && ends_program(callee->body, depth - 1)
                        : library_is_one_of(callee, "exit _exit _Exit abort err errx");
}

static bool mark_last_resort(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    stmt->is_last_resort = stmt->kind == STMT_CALL;
    return false;
}

static bool is_null(const struct expr *value)
{
    return value && value->type->kind == TYPE_POINTER && expr_is_int(value, 0);
}

static bool fails_only_without_memory(struct function *function);

static bool may_choose_null(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    if (stmt->kind != STMT_CALL)
        return (stmt->kind == STMT_RETURN || (stmt->target && stmt->target->kind == EXPR_VAR)) &&
               is_null(stmt->value);
    struct function *callee = stmt_callee(stmt);
    return callee && function_is_allocator(callee) && !fails_only_without_memory(callee);
}

/* A constructor may also return NULL to refuse its input. */
static bool fails_only_without_memory(struct function *function)
{
    static GHashTable *verdicts;
    if (!verdicts)
        verdicts = g_hash_table_new(NULL, NULL);
    if (!g_hash_table_contains(verdicts, function)) {
        g_hash_table_insert(verdicts, function, NULL);
        if (function_is_allocator(function) &&
            !(function->body && stmt_any(function->body, may_choose_null, NULL)))
            g_hash_table_insert(verdicts, function, function);
    }
    return g_hash_table_lookup(verdicts, function);
}

static bool is_field(struct expr *expr, void *field)
{
    return expr->kind == EXPR_MEMBER && expr->field == field;
}

static bool sets_plain_name(const struct stmt *stmt)
{
    return stmt->kind == STMT_ASSIGN && !type_holds_pointer(stmt->target->type) &&
           (stmt->target->kind == EXPR_MEMBER ? !stmt->target->operands[0]->type->is_union
                                              : stmt->target->kind == EXPR_VAR);
}

/* As in  rows[table.count] = malloc(...); table.count++;  where the place is no longer the same. */
static bool moves_a_place(const struct stmt *stmt, const GPtrArray *fresh)
{
    FOR_EACH(struct expr, place, fresh)
        if (stmt->target->kind == EXPR_VAR
                ? expr_mentions(place, stmt->target->var) ||
                      (!expr_is_register(stmt->target) && expr_reads_memory(expr_address(place)))
                : expr_any(place, is_field, (void *)stmt->target->field))
            return true;
    return false;
}

/* Whether a return from the function is as good as a call of the library's exit. */
static bool returns_to_exit(const struct program *program, struct function *function)
{
    if (g_strcmp0(function->symbol, "main") != 0 || function->type->element != type_int() ||
        program->has_foreign_code)
        return false;
    FOR_EACH(struct function, other, program->functions)
        if (other->body && (g_str_equal(other->name, "exit") ||
                            stmt_any_expr(other->body, expr_is_function, function)))
            return false;
    FOR_EACH(struct var, var, program->statics)
        if (var_any_initial(var, expr_is_function, function))
            return false;
    return true;
}

static void exit_for_return(struct stmt *block)
{
    struct stmt *last = block_last(block);
    if (last && last->kind == STMT_BLOCK)
        exit_for_return(last);
    if (!last || last->kind != STMT_RETURN || !last->value)
        return;
    struct type *status = type_int(), *type = type_new(TYPE_FUNCTION);
    type->element = type_void();
    type->count = 1;
    type->parameters = arena_copy(&status, sizeof(struct type *));
    type->has_prototype = true;
    struct function *ending = function_new("exit", type);
    ending->symbol = ending->name;
    ending->no_return = true;
    last->kind = STMT_CALL;
    last->arguments = g_ptr_array_new();
    g_ptr_array_add(last->arguments, last->value);
    last->value = expr_function(ending);
}

/* `fresh` holds the places that have just been given new memory. */
static void find_last_resorts(struct stmt *stmt, GPtrArray *fresh, bool returns_end)
{
    bool tests_failure = stmt->kind == STMT_IF && is_failure_test(fresh, stmt->value);
    if (tests_failure && returns_end)
        exit_for_return(stmt->body);
    if (tests_failure && ends_program(stmt->body, 2)) {
        stmt_any(stmt->body, mark_last_resort, NULL);
        find_last_resorts(stmt->otherwise, fresh, returns_end);
        return;
    }
    if (stmt->kind == STMT_CALL && stmt->target && stmt->value->kind == EXPR_FUNCTION &&
        (fails_only_without_memory(stmt->value->function) || is_call_of(stmt, "realloc")))
        g_ptr_array_add(fresh, stmt->target);
    else if (stmt->kind == STMT_ASSIGN && has_allocated(fresh, stmt->value))
        g_ptr_array_add(fresh, stmt->target);
    else if (stmt->kind != STMT_BLOCK && stmt->kind != STMT_DECLARE &&
             (!sets_plain_name(stmt) || moves_a_place(stmt, fresh)))
        g_ptr_array_set_size(fresh, 0);
    FOR_EACH_STMT(child, stmt) {
        find_last_resorts(child, fresh, returns_end);
        if (stmt->kind != STMT_BLOCK)
            g_ptr_array_set_size(fresh, 0);
    }
}

static bool reaches_jump(struct expr *expr, void *seen)
{
    if (expr->kind != EXPR_FUNCTION || !g_hash_table_add(seen, expr->function))
        return false;
    return expr->function->body
               ? stmt_any_expr(expr->function->body, reaches_jump, seen)
               : library_is_one_of(
                     expr->function,
                     "longjmp _longjmp siglongjmp __longjmp_chk setcontext swapcontext");
}

static bool is_jumping_handler(struct function *function, GHashTable *seen)
{
    const struct var *first =
        function->body && function->parameters->len ? function->parameters->pdata[0] : NULL;
    return first && first->type == type_int() && function->type->element->kind == TYPE_VOID &&
           pointsto_overlap(pointsto_targets(expr_function(function)), objects_unknown()) &&
           reaches_jump(expr_function(function), seen);
}

void habits_find(struct program *program)
{
    habits = (struct habits){ .starts_threads = program->has_foreign_code,
                              .sets_rounding = program->loads_float_control };
    FOR_EACH(struct function, function, program->functions) {
        if (function->body) {
            g_autoptr(GPtrArray) fresh = g_ptr_array_new();
            find_last_resorts(function->body, fresh, returns_to_exit(program, function));
            stmt_any_expr(function->body, note_habit, NULL);
            habits.reads_errno |= reports_stale_errno(function->body, false);
        } else if (function->escapes) {
            note_habit(expr_function(function), NULL);
        }
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH(struct function, function, program->functions)
        habits.jumps_from_handler |= habits.catches_signals && is_jumping_handler(function, seen);
}
