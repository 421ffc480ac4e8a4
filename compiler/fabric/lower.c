/* The fabric has other addresses than the processor. So a pointer keeps the processor's value, as
 * an unsigned integer, and each access finds its place from the base of its buffer:
 *
 *     x = *next; next = next + 1;      x = stream[(next - stream_address) / 4]; next = next + 4;
 *
 * Variables that are not registers become flat arrays, and records vanish with them. */
#include "compiler/fabric/pipeline.h"
#include "compiler/ir/print.h"

struct lowering {
    struct pipeline *pipeline;
    GHashTable *buffers; /* lvalue to struct buffer */
    GHashTable *vars;    /* to what stands for them */
    GHashTable *own;     /* the variables that the loop declares */
    struct expr *culprit;
};

static struct type *plain_type(struct type *type)
{
    return type->kind == TYPE_POINTER ? type_address() : type;
}

struct expr *element_at(struct expr *pointer, struct type *type, const struct poly *offset)
{
    struct poly *index = poly_divide(offset, poly_constant(type->size));
    if (index)
        return expr_index(expr_cast(type_pointer(type), pointer),
                          poly_to_expr(index, type_index()));
    struct expr *moved = expr_advance_bytes(pointer, poly_to_expr(offset, type_index()));
    return expr_deref(expr_cast(type_pointer(type), moved));
}

static struct var *add_value(struct pipeline *pipeline, const char *name, struct expr *host)
{
    struct value *value = NEW(struct value);
    *value = (struct value){ var_new(name, host->type), .host = host };
    g_ptr_array_add(pipeline->values, value);
    return value->var;
}

static struct expr *give_up(struct lowering *lowering, struct expr *expr)
{
    lowering->culprit = expr;
    return expr_cast(plain_type(expr->type), expr_int(type_int(), 0));
}

static struct expr *lower(struct expr *expr, void *data);

static struct expr *lowered(struct lowering *lowering, struct expr *expr)
{
    return expr_map(expr, lower, lowering);
}

/* The processor's address of a variable outside the loop. */
static struct expr *object_address(struct lowering *lowering, struct expr *base, struct var *object)
{
    if (g_hash_table_contains(lowering->own, object))
        return give_up(lowering, base);
    if (!g_hash_table_contains(lowering->vars, base))
        g_hash_table_insert(lowering->vars, base,
                            add_value(lowering->pipeline, arena_printf("%s_address", object->name),
                                      expr_cast(type_address(), base)));
    return expr_var(g_hash_table_lookup(lowering->vars, base));
}

static struct expr *lower_pointer(struct lowering *lowering, struct expr *pointer)
{
    if (pointer->kind == EXPR_INT)
        return expr_int(type_address(), pointer->value);
    if (pointer->kind == EXPR_CAST)
        return expr_cast(type_address(), lowered(lowering, pointer->operands[0]));
    if (pointer->kind != EXPR_ADDRESS)
        return NULL;
    struct address address = address_of_pointer(pointer, NULL);
    if (!address.offset || (address.base == pointer && !address.object))
        return give_up(lowering, pointer);
    struct expr *base = address.object ? object_address(lowering, address.base, address.object)
                                       : lowered(lowering, address.base);
    return expr_binary(OP_ADD, base,
                       lowered(lowering, poly_to_expr(address.offset, type_address())));
}

/* Bytes after the buffer's base. A base that the loop moves is not at its own place any more. */
static struct poly *offset_in(struct lowering *lowering, const struct buffer *buffer,
                              struct address address, struct type *type)
{
    struct expr *base = address.base;
    if (base == buffer->array->base &&
        !(base->kind == EXPR_VAR && stmt_assigns(lowering->pipeline->source, base->var)))
        return address.offset;
    struct expr *distance =
        expr_cast(type_index(),
                  expr_binary(OP_SUB, expr_cast(type_address(), base), expr_var(buffer->address)));
    /* Two pointers to the type that is accessed are whole elements apart. */
    if (base->type->element == type && buffer->array->base->type->element == type)
        return poly_add(
            address.offset,
            poly_scale(poly_atom(expr_binary_int(OP_FLOOR_DIV, distance, type->size)), type->size));
    return poly_add(address.offset, poly_atom(distance));
}

static struct expr *lower_access(struct lowering *lowering, struct expr *lvalue)
{
    struct address address = address_of_lvalue(lvalue, NULL);
    struct buffer *buffer = g_hash_table_lookup(lowering->buffers, lvalue);
    struct var *array = address.object ? g_hash_table_lookup(lowering->vars, address.object) : NULL;
    struct poly *offset =
        buffer ? offset_in(lowering, buffer, address, lvalue->type) : address.offset;
    if (!offset || (!buffer && !array))
        return give_up(lowering, lvalue);
    struct type *type = plain_type(lvalue->type);
    struct poly *plain = poly_constant(0);
    for (int i = 0; i < offset->count; i++) {
        struct poly *term = poly_constant(offset->terms[i].coefficient);
        for (int k = 0; k < offset->terms[i].degree; k++)
            term = poly_mul(term, poly_atom(lowered(lowering, offset->terms[i].atoms[k])));
        plain = poly_add(plain, term);
    }
    if (!plain)
        return give_up(lowering, lvalue);
    if (!buffer)
        return element_at(expr_address(expr_index(expr_var(array), expr_int(type_index(), 0))),
                          type, plain);
    struct expr *element = element_at(expr_var(buffer->pointer), type, plain);
    buffer->is_uniform &= element->operands[0] == expr_var(buffer->pointer);
    return element;
}

static struct expr *as_condition(struct lowering *lowering, struct expr *expr)
{
    expr = lowered(lowering, expr);
    if (expr->type->kind != TYPE_FLOAT)
        return expr;
    return expr_binary(OP_NE, expr, expr_cast(expr->type, expr_int(type_int(), 0)));
}

static struct expr *lower_call(struct lowering *lowering, struct expr *call)
{
    struct expr **arguments = g_newa(struct expr *, call->count);
    for (int i = 0; i < call->count; i++)
        arguments[i] = lowered(lowering, call->operands[i]);
    const char *name = call->function->name;
    if (!g_str_has_prefix(name, "__builtin_"))
        name = arena_printf("__builtin_%s", name);
    return expr_primitive(call->type, name, call->count, arguments);
}

static struct expr *lower(struct expr *expr, void *data)
{
    struct lowering *lowering = data;
    if (expr_is_register(expr)) {
        struct var *var = g_hash_table_lookup(lowering->vars, expr->var);
        return var ? expr_var(var) : expr;
    }
    if (expr_is_lvalue(expr))
        return lower_access(lowering, expr);
    if (expr->kind == EXPR_CALL)
        return lower_call(lowering, expr);
    /* OpenCL C takes no floating-point condition. */
    if (expr->kind == EXPR_SELECT)
        return expr_select(as_condition(lowering, expr->operands[0]),
                           lowered(lowering, expr->operands[1]),
                           lowered(lowering, expr->operands[2]));
    return expr->type->kind == TYPE_POINTER ? lower_pointer(lowering, expr) : NULL;
}

static struct type *element_of(const struct region *region, const struct var *var)
{
    struct type *widest = type_byte();
    FOR_EACH(struct access, access, region->accesses)
        if (access->address.object == var && access->lvalue->type->size >= widest->size)
            widest = plain_type(access->lvalue->type);
    return widest;
}

static void replace_var(struct lowering *lowering, const struct region *region, struct var **var)
{
    struct type *type = plain_type((*var)->type);
    if (!var_is_register(*var)) {
        struct type *element = element_of(region, *var);
        type = type_array(element, (MAX(type->size, 1) + element->size - 1) / element->size);
    } else if (type == (*var)->type) {
        return;
    }
    struct var *plain = var_new((*var)->name, type);
    plain->address_taken = type->kind == TYPE_ARRAY;
    g_hash_table_insert(lowering->vars, *var, plain);
    *var = plain;
}

static void replace_declarations(struct lowering *lowering, const struct region *region,
                                 struct stmt *stmt)
{
    if (stmt->kind == STMT_DECLARE)
        replace_var(lowering, region, &stmt->var);
    stmt->pragma = NULL;
    FOR_EACH_STMT(child, stmt)
        replace_declarations(lowering, region, child);
}

static bool name_buffer(struct lowering *lowering, struct buffer *buffer)
{
    struct expr *base = buffer->array->base;
    const struct access *first = buffer->array->accesses->pdata[0];
    const char *name = buffer->object           ? buffer->object->name
                       : base->kind == EXPR_VAR ? base->var->name
                                                : "memory";
    buffer->pointer = var_new(name, type_pointer(plain_type(first->lvalue->type)));
    buffer->address = add_value(lowering->pipeline, arena_printf("%s_base", name),
                                expr_cast(type_address(), base));
    buffer->first = var_new(arena_printf("%s_first", name), type_int());
    buffer->limit = var_new(arena_printf("%s_limit", name), type_int());
    buffer->is_uniform = true;
    FOR_EACH(struct access, access, buffer->array->accesses) {
        struct buffer *other = g_hash_table_lookup(lowering->buffers, access->lvalue);
        if (other && other != buffer)
            return pipeline_refuse(lowering->pipeline,
                                   "%s at line %d may be in either of two arrays",
                                   expr_text(access->lvalue), access->stmt->loc.line);
        g_hash_table_insert(lowering->buffers, access->lvalue, buffer);
    }
    return true;
}

static void number_slots(struct pipeline *pipeline)
{
    pipeline->slots = SLOTS_FOR_BUFFER * (int)pipeline->buffers->len;
    FOR_EACH(struct value, value, pipeline->values) {
        value->slot = pipeline->slots;
        pipeline->slots += value->join == OP_NONE ? 1 : pipeline->device->modules;
    }
}

static bool add_range(struct pipeline *pipeline)
{
    const struct stmt *loop = pipeline->loop;
    struct expr *trips = loop_trips_if_entered(loop);
    /* A block's last iteration is computed in an int. */
    struct expr *fits = expr_binary(OP_LE, expr_cast(type_integer(8, false), loop_span(loop)),
                                    expr_int(type_integer(8, false), INT32_MAX / 2));
    struct guard *guard = pipeline->independence->guard;
    if (!guard_require(guard, expr_binary(OP_LT, loop->lower, loop->upper)) ||
        !guard_require(guard, fits))
        return pipeline_refuse(pipeline, "it has no iterations, or too many to count");
    pipeline->lower = add_value(pipeline, "lower", loop->lower);
    pipeline->trips = add_value(pipeline, "trips", expr_cast(type_int(), trips));
    return true;
}

bool pipeline_lower(struct pipeline *pipeline)
{
    struct stmt *body = pipeline->loop->body;
    g_autoptr(Region) region = region_new(pipeline->loop);
    g_autoptr(GHashTable) buffers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) vars = g_hash_table_new(NULL, NULL);
    struct lowering lowering = { pipeline, buffers, vars, .own = region->declared };
    FOR_EACH(struct value, value, pipeline->values)
        replace_var(&lowering, region, &value->var);
    FOR_EACH(struct buffer, buffer, pipeline->buffers)
        if (!name_buffer(&lowering, buffer))
            return false;
    replace_declarations(&lowering, region, body);
    stmt_map(body, lower, &lowering);
    if (lowering.culprit)
        return pipeline_refuse(pipeline, "the fabric cannot tell where %s is",
                               expr_text(lowering.culprit));
    FOR_EACH(struct stmt, stmt, body->children)
        if (stmt->kind == STMT_DECLARE)
            g_ptr_array_add(pipeline->own, stmt->var);
    if (!add_range(pipeline))
        return false;
    number_slots(pipeline);
    return true;
}
