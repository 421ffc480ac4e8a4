/* Calls of qsort become calls of weft_sort, with merges that have the comparison inlined. */
#include "compiler/analysis/library.h"
#include "compiler/analysis/summary.h"
#include "compiler/normalize/normalize.h"
#include "compiler/plan/strategies.h"

enum { MAX_ELEMENT_BYTES = 256, MAX_COMPARISON_WEIGHT = 600 };

/* While they are merged the elements move, so where they are must not matter. */
static bool looks_at_address(struct expr *expr, void *elements)
{
    bool takes_pointer = expr->count > 0 && expr->operands[0]->type->kind == TYPE_POINTER;
    bool gives_number =
        expr->kind == EXPR_BINARY || (expr->kind == EXPR_CAST && expr->type->kind != TYPE_POINTER);
    return takes_pointer && gives_number &&
           pointsto_overlap(pointsto_targets(expr->operands[0]), elements);
}

static bool is_other_call(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_CALL &&
           (!library_callee(stmt) ||
            !library_is_one_of(stmt->value->function, "strcmp strncmp memcmp strlen strcasecmp"));
}

/* The body of the comparison in normal form, if the call is one that weft_sort can stand for. */
static struct stmt *comparison_of(const struct plan *plan, const struct stmt *call)
{
    if (call->kind != STMT_CALL || !library_callback(call) || plan->target->simulated ||
        plan->program->has_foreign_code || plan->options->check_claims)
        return NULL;
    struct function *compare = library_callback(call);
    const struct summary *summary = compare->summary;
    struct expr *size = call->arguments->pdata[2];
    const struct object_set *elements = pointsto_targets(call->arguments->pdata[0]);
    if (size->kind != EXPR_INT || size->value < 1 || size->value > MAX_ELEMENT_BYTES || !elements ||
        elements->unknown || summary->writes || summary->ordered || summary->unbounded ||
        summary->has_opaque || compare->parameters->len != 2 ||
        compare->type->element != type_int())
        return NULL;
    const struct object_set *others = summary->statics;
    for (int i = 0; i < elements->count; i++)
        others = objects_union(others, elements->members[i]->contents);
    FOR_EACH(struct var, parameter, compare->parameters)
        if (parameter->type->kind != TYPE_POINTER)
            return NULL;
    if (pointsto_overlap(objects_reachable(others), elements))
        return NULL;
    struct stmt *body = normalize(compare, compare->body);
    normalize_without_calls(body);
    return stmt_weight(body) > MAX_COMPARISON_WEIGHT || stmt_any(body, is_other_call, NULL) ||
                   stmt_any_expr(body, looks_at_address, (void *)elements)
               ? NULL
               : body;
}

static bool is_sort(struct stmt *stmt, void *plan)
{
    return comparison_of(plan, stmt);
}

bool holds_sort(const struct plan *plan, struct stmt *tree)
{
    return stmt_any(tree, is_sort, (void *)plan);
}

static struct function *add_function(struct kernel *kernel, const char *name, struct type *result,
                                     GPtrArray *parameters, struct stmt *body)
{
    struct type *type = type_new(TYPE_FUNCTION);
    type->element = result;
    type->has_prototype = true;
    type->count = parameters->len;
    type->parameters = arena_alloc(parameters->len * sizeof *type->parameters);
    FOR_EACH(struct var, parameter, parameters)
        type->parameters[parameter_at] = parameter->type;
    struct function *function = function_new(name, type);
    function->is_static = true;
    function->loc = body->loc;
    function->parameters = parameters;
    function->body = body;
    kernel->functions = kernel->functions ? kernel->functions : g_ptr_array_new();
    g_ptr_array_add(kernel->functions, function);
    return function;
}

static struct function *add_merger(struct kernel *kernel, const struct stmt *call,
                                   struct stmt *comparison)
{
    struct function *given = library_callback(call);
    struct function *compare =
        add_function(kernel, given->name, type_int(), given->parameters, comparison);
    static const char *const names[] = { "from", "to", "first", "second" };
    GPtrArray *parameters = g_ptr_array_new();
    struct expr *arguments[6] = { [4] = call->arguments->pdata[2],
                                  expr_cast(type_pointer(type_void()), expr_function(compare)) };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        arguments[i] =
            expr_var(var_new(names[i], i < 2 ? type_pointer(type_void()) : type_index()));
        g_ptr_array_add(parameters, arguments[i]->var);
    }
    struct stmt *body = stmt_block(call->loc);
    block_append(body,
                 stmt_evaluate(call->loc, NULL,
                               expr_primitive(type_void(), "weft_merge_twice", 6, arguments)));
    return add_function(kernel, "merge", type_void(), parameters, body);
}

static void replace_sorts(struct plan *plan, struct kernel *kernel, struct stmt *stmt)
{
    FOR_EACH_STMT(child, stmt)
        replace_sorts(plan, kernel, child);
    struct stmt *comparison = comparison_of(plan, stmt);
    if (!comparison)
        return;
    struct stmt *call = stmt_detach(stmt);
    struct expr **arguments = (struct expr **)call->arguments->pdata;
    struct expr *merger = expr_function(add_merger(kernel, call, comparison));
    struct expr *is_sorted = block_let(stmt, "is_sorted", expr_int(type_int(), 0));
    block_append(
        stmt, stmt_evaluate(call->loc, is_sorted,
                            PRIMITIVE(type_int(), "weft_sort", arguments[0], arguments[1],
                                      arguments[2], expr_cast(type_pointer(type_void()), merger))));
    block_append(stmt, stmt_if(call->loc, expr_unary(OP_NOT, is_sorted), call, NULL));
    plan_note(plan, arena_printf("qsort() at %s:%d runs on all cores, with %s() inlined.",
                                 call->loc.file, call->loc.line, library_callback(call)->name));
}

void plan_sorts(struct plan *plan, struct kernel *kernel)
{
    replace_sorts(plan, kernel, kernel->body);
}
