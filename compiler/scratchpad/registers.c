/* Splits each vector variable and expression into registers, and writes the accesses to memory. */
#include "compiler/scratchpad/registers.h"

#include "compiler/analysis/polynomial.h"
#include "compiler/ir/print.h"
#include "compiler/ir/vector.h"

static struct expr *number(int64_t value)
{
    return expr_int(type_int(), value);
}

struct type *register_type(struct type *element)
{
    int bytes = (int)element->size;
    element = element->kind == TYPE_FLOAT ? element : type_integer(bytes, element->is_signed);
    return type_vector(element, REGISTER_BYTES / bytes);
}

int register_lanes(const struct type *vector)
{
    return REGISTER_BYTES / (int)vector->element->size;
}

struct parts parts_new(struct type *vector)
{
    struct parts parts = { .type = vector, .count = (int)MAX(1, vector->size / REGISTER_BYTES) };
    for (int i = 0; i < parts.count; i++)
        parts.at[i] = vector_zero(register_type(vector->element));
    return parts;
}

static struct expr *hold(struct splitter *splitter, struct expr *value)
{
    bool is_constant = value->kind == EXPR_PRIMITIVE &&
                       (value->operands[0]->kind == EXPR_INT ||
                        (g_str_equal(value->text, "weft_splat") && value->operands[1]->count == 0));
    if (value->count == 0 || is_constant)
        return value;
    if (splitter->is_conditional)
        splitter->why_not = "vectors under a scalar condition";
    return block_let(splitter->out, "v", value);
}

struct parts parts_hold(struct splitter *splitter, struct parts parts)
{
    for (int i = 0; i < parts.count; i++)
        parts.at[i] = hold(splitter, parts.at[i]);
    return parts;
}

struct expr *parts_lane(const struct parts *parts, int lane)
{
    int each = register_lanes(parts->type);
    return vector_extract(parts->at[lane / each], number(lane % each));
}

struct parts parts_of_lanes(struct type *vector, struct expr *const *scalars)
{
    struct parts parts = parts_new(vector);
    int each = register_lanes(vector);
    for (int i = 0; i < parts.count; i++) {
        struct expr *own[REGISTER_BYTES];
        for (int lane = 0; lane < each; lane++)
            own[lane] = lane < vector->count ? scalars[i * each + lane] : number(0);
        parts.at[i] = vector_of(parts.at[i]->type, own);
    }
    return parts;
}

struct parts parts_refuse(struct splitter *splitter, struct type *vector, const char *what)
{
    splitter->why_not = arena_printf("the vector unit has nothing for %s", what);
    return parts_new(vector);
}

static struct parts split(struct splitter *splitter, struct expr *expr);
static struct expr *split_within(struct expr *expr, void *data);

static struct expr *scalar(struct splitter *splitter, struct expr *expr)
{
    return expr_map(expr, split_within, splitter);
}

static struct parts held(struct splitter *splitter, struct expr *expr)
{
    return parts_hold(splitter, split(splitter, expr));
}

static bool is_named(const struct expr *primitive, const char *name)
{
    return g_str_equal(primitive->text + sizeof "weft_" - 1, name);
}

static struct parts *parts_of_var(struct splitter *splitter, struct var *var)
{
    struct parts *parts = g_hash_table_lookup(splitter->vars, var);
    if (!parts) {
        parts = NEW(struct parts);
        *parts = parts_new(var->type);
        for (int i = 0; i < parts->count; i++)
            parts->at[i] = expr_var(var_new(var->name, parts->at[i]->type));
        g_hash_table_insert(splitter->vars, var, parts);
    }
    return parts;
}

/* Whether a lane is on, in one register of a mask or in the OR of them all. */
static struct expr *any_in(const struct parts *mask, struct expr *lanes)
{
    if (mask->type->size < REGISTER_BYTES) {
        struct expr *ones[VECTOR_MAX_LANES];
        for (int lane = 0; lane < mask->type->count; lane++)
            ones[lane] = number(-1);
        lanes = expr_binary(OP_AND, lanes, parts_of_lanes(mask->type, ones).at[0]);
    }
    return vector_any(lanes);
}

/* Where each register of a vector is in memory. With a mask, one that has no lane on is elsewhere.
 * Windows have room around them for the lanes that are off, and variables have not. */
static struct parts places_of(struct splitter *splitter, struct type *vector, struct expr *pointer,
                              const struct parts *mask)
{
    struct parts places = parts_new(vector);
    if (mask && address_of_pointer(pointer, NULL).object)
        parts_refuse(splitter, vector, "a masked access to a private array");
    pointer = expr_cast(type_pointer(type_byte()), scalar(splitter, pointer));
    for (int i = 0; i < places.count; i++) {
        places.at[i] = expr_advance(pointer, number(i * REGISTER_BYTES));
        if (mask)
            places.at[i] = hold(splitter, PRIMITIVE(type_pointer(type_void()), "weft_place_if",
                                                    any_in(mask, mask->at[i]), places.at[i]));
    }
    return places;
}

static struct expr *bytes_in_register(const struct type *vector)
{
    return number(MIN(vector->size, REGISTER_BYTES));
}

static struct parts loaded(const struct parts *places)
{
    struct parts value = parts_new(places->type);
    for (int i = 0; i < value.count; i++)
        value.at[i] = PRIMITIVE(value.at[i]->type, "weft_load_lanes", value.at[i], places->at[i],
                                bytes_in_register(value.type));
    return value;
}

static struct parts split_load(struct splitter *splitter, struct expr *load)
{
    bool is_masked = load->count == 3;
    struct parts mask = is_masked ? held(splitter, load->operands[2]) : parts_new(load->type);
    struct parts places =
        places_of(splitter, load->type, load->operands[1], is_masked ? &mask : NULL);
    return is_masked ? parts_blend(mask, loaded(&places), parts_new(load->type)) : loaded(&places);
}

static void split_store(struct splitter *splitter, struct expr *store)
{
    bool is_masked = store->count == 3;
    struct parts value = held(splitter, store->operands[1]);
    struct parts mask = is_masked ? held(splitter, store->operands[2]) : value;
    struct parts places =
        places_of(splitter, value.type, store->operands[0], is_masked ? &mask : NULL);
    if (is_masked)
        value = parts_blend(mask, value, loaded(&places));
    for (int i = 0; i < value.count; i++)
        block_append(splitter->out,
                     stmt_evaluate(splitter->out->loc, NULL,
                                   PRIMITIVE(type_void(), "weft_store_lanes", places.at[i],
                                             value.at[i], bytes_in_register(value.type))));
}

/* The elements of a gather or scatter, from its base, indexes and scale. `mask` may be all ones. */
static void find_elements(struct splitter *splitter, struct expr *const *operands,
                          struct expr *mask, struct type *element, struct expr **elements)
{
    struct expr *base =
        hold(splitter, expr_cast(type_pointer(type_byte()), scalar(splitter, operands[0])));
    struct parts indexes = held(splitter, operands[1]), running = held(splitter, mask);
    bool is_all = mask == vector_splat_int(mask->type, -1);
    for (int lane = 0; lane < indexes.type->count; lane++) {
        struct expr *index = expr_cast(type_int(), parts_lane(&indexes, lane));
        struct expr *offset = expr_binary(OP_MUL, index, operands[2]);
        /* Where each lane has its own pointer the base is null, and C lets nothing be added to
         * that. */
        struct expr *place = expr_is_int(operands[0], 0) ? expr_cast(base->type, offset)
                                                         : expr_advance(base, offset);
        if (!is_all)
            place = PRIMITIVE(type_pointer(type_void()), "weft_place_if",
                              parts_lane(&running, lane), place);
        elements[lane] = expr_deref(expr_cast(type_pointer(element), place));
    }
}

static struct parts split_gather(struct splitter *splitter, struct expr *gather)
{
    struct expr *elements[VECTOR_MAX_LANES], *mask = gather->operands[4];
    find_elements(splitter, gather->operands + 1, mask, gather->type->element, elements);
    return parts_blend(split(splitter, mask), parts_of_lanes(gather->type, elements),
                       parts_new(gather->type));
}

static void split_scatter(struct splitter *splitter, struct expr *scatter)
{
    struct expr *elements[VECTOR_MAX_LANES];
    struct parts value = held(splitter, scatter->operands[3]);
    find_elements(splitter, scatter->operands, scatter->operands[4], value.type->element, elements);
    for (int lane = 0; lane < value.type->count; lane++)
        block_append(splitter->out,
                     stmt_assign(splitter->out->loc, elements[lane], parts_lane(&value, lane)));
}

/* Square roots and exact quotients are the double unit's, whatever the lanes. */
static struct parts split_in_doubles(struct splitter *splitter, struct expr *expr)
{
    struct parts value = parts_convert(splitter, split(splitter, expr->operands[0]), type_float(8));
    if (expr->count == 2)
        value = parts_binary(
            splitter, OP_DIV, value,
            parts_convert(splitter, split(splitter, expr->operands[1]), type_float(8)));
    for (int i = 0; i < value.count; i++) {
        if (expr->count == 1)
            value.at[i] = vector_sqrt(value.at[i]);
        value.at[i] = PRIMITIVE(value.at[i]->type, "weft_rounded", value.at[i]);
    }
    return parts_convert(splitter, value, expr->type->element);
}

static struct parts split_lanewise(struct splitter *splitter, struct expr *expr)
{
    struct parts value = split(splitter, expr->operands[expr->count - 1]);
    struct parts result = parts_new(expr->type);
    /* Between lanes of other sizes, the bytes' order would be the board's on a board. */
    if (value.type->element->size != expr->type->element->size)
        return parts_refuse(splitter, expr->type, "a change of the lanes' size by their bytes");
    for (int i = 0; i < result.count; i++)
        result.at[i] = is_named(expr, "bitcast")
                           ? vector_bitcast(result.at[i]->type, value.at[i])
                           : PRIMITIVE(value.at[i]->type, expr->text, value.at[i]);
    return result;
}

static struct parts split_primitive(struct splitter *splitter, struct expr *expr)
{
    struct expr **operands = expr->operands;
    struct parts result = parts_new(expr->type);
    if (expr == vector_zero(expr->type))
        return result;
    if (is_named(expr, "splat")) {
        struct expr *one = vector_splat(result.at[0]->type, scalar(splitter, operands[1]));
        one = result.count > 1 ? hold(splitter, one) : one;
        for (int i = 0; i < result.count; i++)
            result.at[i] = one;
        return result;
    }
    if (is_named(expr, "of")) {
        struct expr *lanes[VECTOR_MAX_LANES];
        for (int lane = 0; lane < expr->type->count; lane++)
            lanes[lane] = scalar(splitter, operands[lane + 1]);
        return parts_of_lanes(expr->type, lanes);
    }
    if (is_named(expr, "bitcast") || is_named(expr, "rounded"))
        return split_lanewise(splitter, expr);
    if (is_named(expr, "load") || is_named(expr, "load_masked"))
        return split_load(splitter, expr);
    if (is_named(expr, "gather"))
        return split_gather(splitter, expr);
    if (is_named(expr, "sqrt") || is_named(expr, "quotient"))
        return split_in_doubles(splitter, expr);
    struct parts first = split(splitter, operands[0]);
    if (is_named(expr, "abs"))
        return parts_abs(splitter, first);
    bool is_extreme = expr->type->element->kind == TYPE_INT &&
                      (is_named(expr, "lane_min") || is_named(expr, "lane_max"));
    if (!is_extreme && !is_named(expr, "shuffle") && !is_named(expr, "blend"))
        return parts_refuse(splitter, expr->type, expr->text);
    struct parts second = split(splitter, operands[1]);
    if (is_extreme)
        return parts_binary(splitter, is_named(expr, "lane_min") ? OP_MIN : OP_MAX, first, second);
    return is_named(expr, "blend")
               ? parts_blend(first, second, split(splitter, operands[2]))
               : parts_shuffle(splitter, first, second, expr->count - 2, operands + 2);
}

static struct parts split_select(struct splitter *splitter, struct expr *select)
{
    struct expr *condition = hold(splitter, scalar(splitter, select->operands[0]));
    bool was_conditional = splitter->is_conditional;
    splitter->is_conditional = true;
    struct parts then = split(splitter, select->operands[1]);
    struct parts otherwise = split(splitter, select->operands[2]);
    splitter->is_conditional = was_conditional;
    for (int i = 0; i < then.count; i++)
        then.at[i] = expr_select(condition, then.at[i], otherwise.at[i]);
    return then;
}

static struct parts split(struct splitter *splitter, struct expr *expr)
{
    if (expr_is_register(expr))
        return *parts_of_var(splitter, expr->var);
    if (expr->kind == EXPR_PRIMITIVE)
        return split_primitive(splitter, expr);
    if (expr->kind == EXPR_SELECT)
        return split_select(splitter, expr);
    if (expr_is_lvalue(expr) || expr->operands[0]->type->kind != TYPE_VECTOR)
        return parts_refuse(splitter, expr->type, expr_text(expr));
    struct parts first = split(splitter, expr->operands[0]);
    if (expr->kind == EXPR_CAST)
        return parts_convert(splitter, first, expr->type->element);
    return expr->kind == EXPR_UNARY
               ? parts_unary(splitter, expr->op, first)
               : parts_binary(splitter, expr->op, first, split(splitter, expr->operands[1]));
}

static struct expr *split_extract(struct splitter *splitter, struct expr *extract)
{
    struct parts value = held(splitter, extract->operands[0]);
    struct expr *lane = hold(splitter, scalar(splitter, extract->operands[1]));
    int each = register_lanes(value.type);
    if (lane->kind == EXPR_INT)
        return parts_lane(&value, (int)lane->value);
    struct expr *chosen = value.at[value.count - 1];
    for (int i = value.count - 1; i-- > 0;)
        chosen = expr_select(expr_binary_int(OP_LT, lane, (i + 1) * each), value.at[i], chosen);
    return vector_extract(chosen, expr_binary_int(OP_AND, expr_cast(type_int(), lane), each - 1));
}

static struct parts folded(struct splitter *splitter, enum op op, struct parts value)
{
    struct parts total = { value.count > 1 ? value.at[0]->type : value.type, 1, { value.at[0] } };
    for (int i = 1; i < value.count; i++)
        total = parts_binary(splitter, op, total, (struct parts){ total.type, 1, { value.at[i] } });
    return total;
}

static struct expr *split_reduction(struct splitter *splitter, enum op op, struct expr *vector)
{
    struct parts value = parts_hold(splitter, folded(splitter, op, split(splitter, vector)));
    struct type *element = value.type->element;
    struct type *type =
        op == OP_MIN || op == OP_MAX ? element : type_integer(MAX(4, (int)element->size), false);
    struct expr *total = expr_cast(type, parts_lane(&value, 0));
    for (int lane = 1; lane < value.type->count; lane++)
        total = expr_binary(op, total, expr_cast(type, parts_lane(&value, lane)));
    return total;
}

static struct expr *split_mask_summary(struct splitter *splitter, struct expr *expr)
{
    struct parts mask = held(splitter, expr->operands[0]);
    struct expr *total = expr_int(expr->type, 0);
    for (int lane = 0; lane < mask.type->count; lane++) {
        int64_t weight = is_named(expr, "mask_bits") ? (int64_t)(UINT64_C(1) << lane) : 1;
        total = expr_binary(
            OP_ADD, total,
            expr_binary_int(OP_AND, expr_cast(expr->type, parts_lane(&mask, lane)), weight));
    }
    return total;
}

static struct expr *scalar_of_vectors(struct splitter *splitter, struct expr *expr)
{
    static const enum op reductions[] = { OP_ADD, OP_MUL, OP_AND, OP_OR, OP_XOR, OP_MIN, OP_MAX };
    struct expr *vector = expr->operands[0];
    if (is_named(expr, "extract"))
        return split_extract(splitter, expr);
    if (is_named(expr, "any")) {
        struct parts mask = folded(splitter, OP_OR, split(splitter, vector));
        return any_in(&mask, mask.at[0]);
    }
    if (is_named(expr, "mask_bits") || is_named(expr, "count_lanes"))
        return split_mask_summary(splitter, expr);
    for (size_t i = 0; i < G_N_ELEMENTS(reductions); i++)
        if (expr == vector_reduce(reductions[i], vector))
            return split_reduction(splitter, reductions[i], vector);
    parts_refuse(splitter, vector->type, expr->text);
    return number(0);
}

/* For a scalar expression. */
static struct expr *split_within(struct expr *expr, void *data)
{
    struct splitter *splitter = data;
    if (expr->kind == EXPR_PRIMITIVE && expr->count && expr->operands[0]->type->kind == TYPE_VECTOR)
        return expr_cast(expr->type, scalar_of_vectors(splitter, expr));
    if (expr->kind == EXPR_PRIMITIVE && is_named(expr, "lowest_bit"))
        return PRIMITIVE(expr->type, "__builtin_ctzll", scalar(splitter, expr->operands[0]));
    if (expr->type->kind == TYPE_VECTOR)
        splitter->why_not = "a vector in memory";
    if (expr->kind != EXPR_SELECT && expr->op != OP_LOGICAL_AND && expr->op != OP_LOGICAL_OR)
        return NULL;
    struct expr *operands[3] = { scalar(splitter, expr->operands[0]) };
    bool was_conditional = splitter->is_conditional;
    splitter->is_conditional = true;
    for (int i = 1; i < expr->count; i++)
        operands[i] = scalar(splitter, expr->operands[i]);
    splitter->is_conditional = was_conditional;
    return expr_rebuild(expr, operands);
}

static void split_assignment(struct splitter *splitter, struct stmt *stmt)
{
    struct parts target = split(splitter, stmt->target), value = split(splitter, stmt->value);
    /* No register may be set while a later one's value still needs it. */
    for (int i = 0; !splitter->why_not && i < value.count; i++)
        for (int earlier = 0; earlier < i; earlier++)
            if (expr_mentions(value.at[i], target.at[earlier]->var))
                value.at[i] = block_let(splitter->out, "v", value.at[i]);
    for (int i = 0; !splitter->why_not && i < value.count; i++)
        block_append(splitter->out, stmt_assign(stmt->loc, target.at[i], value.at[i]));
}

/* Appends what stands for the statement to splitter->out. */
static void split_own(struct splitter *splitter, struct stmt *stmt)
{
    if (stmt->kind == STMT_DECLARE && stmt->var->type->kind == TYPE_VECTOR) {
        struct parts parts = split(splitter, expr_var(stmt->var));
        for (int i = 0; !splitter->why_not && i < parts.count; i++)
            block_append(splitter->out, stmt_declare(stmt->loc, parts.at[i]->var));
    } else if (stmt->target && stmt->target->type->kind == TYPE_VECTOR) {
        split_assignment(splitter, stmt);
    } else if (stmt->kind == STMT_EVALUATE && g_str_has_prefix(stmt->value->text, "weft_store")) {
        split_store(splitter, stmt->value);
    } else if (stmt->kind == STMT_EVALUATE && is_named(stmt->value, "scatter")) {
        split_scatter(splitter, stmt->value);
    } else if (stmt->kind == STMT_EVALUATE || stmt->kind == STMT_CALL ||
               (stmt->kind == STMT_DECLARE && stmt->value)) {
        splitter->why_not = "its vector code needs the host's runtime";
    } else {
        /* A loop's test cannot be computed ahead of it. */
        splitter->is_conditional = stmt->kind == STMT_WHILE;
        stmt_map_own(stmt, split_within, splitter);
        splitter->is_conditional = false;
        block_append(splitter->out, stmt);
    }
}

static void split_tree(struct splitter *splitter, struct stmt *tree)
{
    if (tree->kind != STMT_BLOCK) {
        FOR_EACH_STMT(child, tree)
            split_tree(splitter, child);
        return;
    }
    GPtrArray *children = tree->children;
    tree->children = g_ptr_array_new();
    FOR_EACH(struct stmt, child, children) {
        struct stmt *out = splitter->out = stmt_block(child->loc);
        split_own(splitter, child);
        g_ptr_array_extend(tree->children, out->children, NULL, NULL);
        split_tree(splitter, child);
    }
}

const char *registers_split(struct stmt *tree)
{
    g_autoptr(GHashTable) vars = g_hash_table_new(NULL, NULL);
    struct splitter splitter = { .vars = vars };
    split_tree(&splitter, tree);
    return splitter.why_not;
}
