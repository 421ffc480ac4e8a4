/* What the fabric can run, and which memory it needs for that. */
#include "compiler/analysis/library.h"
#include "compiler/analysis/summary.h"
#include "compiler/fabric/pipeline.h"
#include "compiler/ir/print.h"
#include "compiler/lanes/nest.h"
#include "compiler/normalize/normalize.h"

enum { MAX_WEIGHT = 8000, MAX_BUFFERS = 16, MAX_HOMES = 8, UNROLLED_TRIPS = 4 };

/* The fabric has an operator for each, with the C library's result. */
static const char OPERATORS[] = "fabs fabsf sqrt sqrtf copysign copysignf floor floorf ceil ceilf "
                                "trunc truncf popcount clz ctz";

struct admission {
    struct pipeline *pipeline;
    int line;
};

static bool is_bit_field(const struct expr *expr)
{
    return expr->kind == EXPR_MEMBER && expr->field->width_bits;
}

static const char *fault_of(const struct pipeline *pipeline, struct expr *expr)
{
    const struct type *type = expr->type;
    if (type->kind == TYPE_OPAQUE || (type->kind == TYPE_FLOAT && type->size > 8) ||
        expr->kind == EXPR_FUNCTION || expr->kind == EXPR_STRING || expr->kind == EXPR_PRIMITIVE)
        return "is of a kind that kernels do not have";
    if (is_bit_field(expr) || expr_is_misaligned_member(expr))
        return "is a bit-field or a packed member";
    if (expr->kind == EXPR_CALL && !library_is_one_of(expr->function, OPERATORS))
        return "needs the C library";
    if (type->kind == TYPE_FLOAT && program_habits()->sets_rounding)
        return "may depend on the rounding mode, which the fabric does not follow";
    if (type->kind == TYPE_FLOAT && !pipeline->device->has_exact_float &&
        !pipeline->plan->options->fast_math)
        return "may round differently in the fabric; fp=fast allows it";
    return NULL;
}

static bool refuses_expr(struct expr *expr, void *data)
{
    struct admission *admission = data;
    const char *fault = fault_of(admission->pipeline, expr);
    return fault && !pipeline_refuse(admission->pipeline, "%s at line %d %s", expr_text(expr),
                                     admission->line, fault);
}

static bool refuses_stmt(struct stmt *stmt, void *pipeline)
{
    int line = stmt->loc.line;
    if (stmt->kind == STMT_CALL)
        return !pipeline_refuse(pipeline, "the call of %s at line %d needs a processor",
                                expr_text(stmt->value), line);
    if (stmt->kind == STMT_DECLARE && stmt->value)
        return !pipeline_refuse(pipeline, "the size of %s at line %d is not known in advance",
                                stmt->var->name, line);
    if (stmt->kind == STMT_ASSIGN && !type_is_scalar(stmt->target->type))
        return !pipeline_refuse(pipeline, "line %d copies a large record", line);
    if (stmt->kind >= STMT_RETURN)
        return !pipeline_refuse(pipeline, "the statement at line %d needs a processor", line);
    return stmt_any_own(stmt, refuses_expr, &(struct admission){ pipeline, line });
}

/* A tiny loop becomes part of the pipelined loop around it. */
static void make_copy(struct pipeline *pipeline)
{
    struct stmt *block = stmt_block(pipeline->source->loc);
    struct stmt *loop = pipeline->loop = stmt_clone(pipeline->source);
    block_append(block, loop);
    prepare_statements(loop->body);
    prepare_unroll(loop->body, UNROLLED_TRIPS);
    normalize_again(block);
    if (block->children->len != 1 || block_at(block, 0)->kind != STMT_FOR)
        pipeline->loop = stmt_clone(pipeline->source);
    else
        pipeline->loop = block_at(block, 0);
}

/* What follows a `continue` becomes one statement, so that no jump passes between stages. */
static void enclose_jumps(struct stmt *body)
{
    guint at = 0;
    while (at < body->children->len && !stmt_jumps_to(block_at(body, at), body))
        at++;
    if (at == body->children->len)
        return;
    struct stmt *rest = stmt_block(block_at(body, at)->loc);
    while (at < body->children->len)
        block_append(rest, g_ptr_array_steal_index(body->children, at));
    stmt_redirect_jumps(rest, body, rest);
    block_append(body, rest);
}

static bool writes_object(struct stmt *stmt, const struct var *object)
{
    g_autoptr(Region) region = region_new(stmt);
    FOR_EACH(struct access, access, region->accesses)
        if (access->is_write && access->address.object == object)
            return true;
    return false;
}

/* `if (this is the last iteration) shared = own;`, for the bytes that the loop touches. */
static struct stmt *keep_last(const struct stmt *loop, const struct private_object *object,
                              struct var *own)
{
    struct type *element = type_innermost(own->type);
    struct poly *size = poly_constant(element->size), *end = poly_plus(object->bytes.high, 1);
    if (!type_is_scalar(element) || !poly_divide(object->bytes.low, size) ||
        !poly_divide(end, size)) {
        element = type_byte();
        size = poly_constant(1);
    }
    struct type *pointer = type_pointer(element);
    struct expr *at = expr_var(var_new("at", type_index()));
    struct stmt *move =
        stmt_assign(loop->loc, expr_index(expr_cast(pointer, object->base), at),
                    expr_index(expr_cast(pointer, expr_address(expr_var(own))), at));
    struct stmt *sweep = stmt_for(loop->loc, at->var,
                                  poly_to_expr(poly_divide(object->bytes.low, size), type_index()),
                                  poly_to_expr(poly_divide(end, size), type_index()), 1, move);
    struct expr *left =
        expr_binary_int(OP_SUB, expr_binary(OP_SUB, loop->upper, expr_var(loop->var)), 1);
    struct expr *is_last = expr_binary_int(OP_EQ, expr_binary_int(OP_DIV, left, loop->step), 0);
    return stmt_if(loop->loc, is_last, sweep, NULL);
}

static bool is_named_directly(const struct region *region, const struct var *object)
{
    FOR_EACH(struct access, access, region->accesses)
        if (access->address.object == object &&
            address_of_lvalue(access->lvalue, NULL).object != object)
            return false;
    return true;
}

/* Scratch arrays become the iteration's own. The others stay in memory, and in order. */
static void own_scratch(struct pipeline *pipeline)
{
    struct stmt *loop = pipeline->loop, *body = loop->body;
    GPtrArray *objects = pipeline->independence->private_objects;
    g_autoptr(Region) region = region_new(loop);
    for (guint i = objects->len; i-- > 0;) {
        const struct private_object *object = objects->pdata[i];
        if (!object->var || object->op != OP_NONE || object->var->type->size <= 0 ||
            !is_named_directly(region, object->var))
            continue;
        struct var *own = var_new(object->var->name, object->var->type);
        own->address_taken = true;
        stmt_substitute(body, object->var, expr_var(own));
        guint end = body->children->len;
        while (end > 0 && !writes_object(block_at(body, end - 1), own))
            end--;
        if (!loop->origin || object->var->sole_user != loop->origin)
            block_insert(body, end, keep_last(loop, object, own));
        block_insert(body, 0, stmt_declare(loop->loc, own));
        g_ptr_array_remove_index(objects, i);
    }
}

static void measure(const struct pipeline *pipeline, const struct region *region,
                    struct buffer *buffer)
{
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    FOR_EACH(struct access, access, buffer->array->accesses) {
        struct bounds bytes = region_footprint(region, access, needs);
        buffer->bytes = access_at ? bounds_union(buffer->bytes, bytes) : bytes;
    }
    if (!buffer->bytes.low || !buffer->bytes.high ||
        !guard_require(pipeline->independence->guard, condition_all_nonnegative(needs)))
        buffer->bytes = (struct bounds){ NULL, NULL };
}

/* A copy goes back even if no store has run, and a constant may be in read-only memory. */
static bool can_be_home(const struct var *var, const struct array *array)
{
    return var->type->size > 0 && !(var->is_const && array->is_written);
}

/* The runtime hands whole pages to the fabric, or copies, so it has to know an object's limits. It
 * does for the heap, and is told them for variables. Bounds suffice for what is only read. */
static bool find_homes(struct pipeline *pipeline, struct buffer *buffer)
{
    struct array *array = buffer->array;
    const struct object_set *targets = pointsto_targets(array->base);
    bool is_known = targets && !targets->unknown;
    if (buffer->object && can_be_home(buffer->object, array))
        g_ptr_array_add(buffer->homes, buffer->object);
    for (int i = 0; !buffer->object && targets && i < targets->count; i++) {
        struct var *var = targets->members[i]->var;
        if (!var)
            buffer->is_on_heap = true;
        else if (var->storage == STORAGE_LOCAL || !var->unit || var->type->size <= 0)
            is_known = false;
        else if (can_be_home(var, array))
            g_ptr_array_add(buffer->homes, var);
    }
    if (!buffer->object && (!is_known || buffer->homes->len > MAX_HOMES)) {
        g_ptr_array_set_size(buffer->homes, 0);
        buffer->is_on_heap |= !targets || targets->unknown;
    }
    buffer->is_on_heap &= heap_can_redirect(pipeline->plan->program);
    if (buffer->homes->len || buffer->is_on_heap || (buffer->bytes.low && !array->is_written))
        return true;
    const struct access *access = array->accesses->pdata[0];
    return pipeline_refuse(pipeline,
                           "the limits of the memory that holds %s at line %d are not known",
                           expr_text(access->lvalue), access->stmt->loc.line);
}

/* A pointer variable stands for its value on entry, even if the loop moves it. */
static bool is_known_on_entry(const struct region *region, const struct array *array)
{
    if (expr_is_register(array->base))
        return !g_hash_table_contains(region->declared, array->base->var);
    return !array->is_table && region_is_invariant(region, array->base);
}

static bool find_buffers(struct pipeline *pipeline)
{
    g_autoptr(Region) region = region_new(pipeline->loop);
    g_autoptr(GPtrArray) arrays = arrays_of(region);
    if (arrays->len > MAX_BUFFERS)
        return pipeline_refuse(pipeline, "it uses more than %d arrays", MAX_BUFFERS);
    FOR_EACH(struct array, array, arrays) {
        const struct access *access = array->accesses->pdata[0];
        if (array->is_table || !is_known_on_entry(region, array))
            return pipeline_refuse(pipeline,
                                   "%s at line %d goes through a pointer that is in memory, which "
                                   "the fabric cannot follow",
                                   expr_text(access->lvalue), access->stmt->loc.line);
        struct buffer *buffer = NEW(struct buffer);
        *buffer = (struct buffer){ array, access->address.object, .homes = g_ptr_array_new() };
        g_ptr_array_add(pipeline->buffers, buffer);
        measure(pipeline, region, buffer);
        if (!find_homes(pipeline, buffer))
            return false;
    }
    return true;
}

static bool calls_opencl(const struct program *program)
{
    FOR_EACH(struct function, function, program->functions)
        if (!function->unit && g_str_has_prefix(function->name, "clCreateContext"))
            return true;
    return false;
}

bool pipeline_admit(struct pipeline *pipeline)
{
    struct stmt *source = pipeline->source;
    if (program_habits()->starts_threads || program_habits()->catches_signals)
        return pipeline_refuse(pipeline, "the program's threads or signal handlers could touch "
                                         "its arrays while the fabric has them");
    if (calls_opencl(pipeline->plan->program))
        return pipeline_refuse(pipeline, "the program uses the fabric itself");
    if (source->kind != STMT_FOR)
        return pipeline_refuse(pipeline,
                               "the number of its iterations is not known when it starts");
    if (source->claim == CLAIM_SERIAL)
        return pipeline_refuse(pipeline, "#pragma weft serial keeps it on one core");
    if (stmt_weight(source) > MAX_WEIGHT)
        return pipeline_refuse(pipeline, "its code is too large for the fabric");
    make_copy(pipeline);
    if (stmt_any(pipeline->loop, refuses_stmt, pipeline))
        return false;
    enclose_jumps(pipeline->loop->body);
    struct independence *independence = pipeline->independence = dependence_test(pipeline->loop);
    if (!independence->conflicts)
        return pipeline_refuse(pipeline, "%s", independence->reason);
    if (independence->guard->checks->len)
        return pipeline_refuse(pipeline,
                               "its subscripts would have to be checked one by one first");
    own_scratch(pipeline);
    return find_buffers(pipeline);
}
