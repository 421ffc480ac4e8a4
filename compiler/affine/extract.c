/* From a tree of loops to statements with domains. An affine branch narrows the domains inside it;
 * one that depends on data becomes a condition of each statement inside it. */
#include "compiler/affine/extract.h"

/* A place in the tree. */
struct place {
    struct model *model;
    struct statement shape; /* the dims, positions and condition of a statement here */
    isl_set *domain;        /* borrowed */
    const struct scope *scope;
    struct poly *counters[MODEL_MAX_DEPTH]; /* each loop's counter, in terms of the dims */
};

static void extract(struct place *place, struct stmt *stmt);
static isl_pw_aff *affine_value(struct place *place, struct expr *expr);

static struct poly *in_dims(const struct place *place, struct poly *value)
{
    for (int i = 0; i < place->shape.depth; i++)
        value =
            poly_substitute(value, expr_var(place->shape.dims[i]->loop->var), place->counters[i]);
    return value;
}

static isl_pw_aff *plain_affine(struct place *place, struct poly *value)
{
    g_autoptr(isl_space) space = isl_set_get_space(place->domain);
    return model_affine(place->model, space, place->shape.dims, in_dims(place, value));
}

/* Guards polynomials that must be at least zero here. */
static bool require_all(struct place *place, GPtrArray *assumptions)
{
    struct model *model = place->model;
    FOR_EACH(struct poly, assumption, assumptions) {
        isl_pw_aff *value = plain_affine(place, assumption);
        if (value)
            model_exclude(
                model, isl_set_subtract(isl_set_copy(place->domain), isl_pw_aff_nonneg_set(value)));
        else if (!guard_require_nonnegative(model->guard, model->region, place->scope, assumption))
            return false;
    }
    return true;
}

/* Combines two isl objects, either of which may be NULL for "not affine". */
#define BOTH(type, combine, left, right)                                                           \
    ((left) && (right) ? combine(type##_copy(left), type##_copy(right)) : NULL)

static isl_set *affine_comparison(struct place *place, enum op op, struct expr *a, struct expr *b)
{
    static isl_set *(*const compare[])(isl_pw_aff *, isl_pw_aff *) = {
        [OP_LT] = isl_pw_aff_lt_set, [OP_LE] = isl_pw_aff_le_set, [OP_GT] = isl_pw_aff_gt_set,
        [OP_GE] = isl_pw_aff_ge_set, [OP_EQ] = isl_pw_aff_eq_set, [OP_NE] = isl_pw_aff_ne_set,
    };
    g_autoptr(isl_pw_aff) left = affine_value(place, a);
    g_autoptr(isl_pw_aff) right = left ? affine_value(place, b) : NULL;
    return BOTH(isl_pw_aff, compare[op], left, right);
}

/* Where a condition holds; NULL if it is not affine. */
static isl_set *affine_condition(struct place *place, struct expr *expr)
{
    if (expr->op == OP_LOGICAL_AND || expr->op == OP_LOGICAL_OR) {
        g_autoptr(isl_set) left = affine_condition(place, expr->operands[0]);
        g_autoptr(isl_set) right = affine_condition(place, expr->operands[1]);
        return BOTH(isl_set, (expr->op == OP_LOGICAL_AND ? isl_set_intersect : isl_set_union), left,
                    right);
    }
    if (expr->op == OP_NOT)
        return isl_set_complement(affine_condition(place, expr->operands[0]));
    if (op_is_comparison(expr->op))
        return affine_comparison(place, expr->op, expr->operands[0], expr->operands[1]);
    if (!type_is_integer(expr->type))
        return NULL;
    return affine_comparison(place, OP_NE, expr, expr_int(expr->type, 0));
}

/* A minimum, a maximum, a choice, or a quotient or remainder by a constant. */
static isl_pw_aff *piecewise_value(struct place *place, struct expr *atom)
{
    if (atom->kind == EXPR_SELECT) {
        isl_set *holds = affine_condition(place, atom->operands[0]);
        g_autoptr(isl_pw_aff) then = affine_value(place, atom->operands[1]);
        g_autoptr(isl_pw_aff) otherwise = affine_value(place, atom->operands[2]);
        g_autoptr(isl_pw_aff) test = holds ? isl_set_indicator_function(holds) : NULL;
        if (!test || !then || !otherwise)
            return NULL;
        return isl_pw_aff_cond(g_steal_pointer(&test), g_steal_pointer(&then),
                               g_steal_pointer(&otherwise));
    }
    int64_t modulus = atom->op == OP_AND && atom->operands[1]->kind == EXPR_INT &&
                              atom->operands[1]->value < INT16_MAX
                          ? atom->operands[1]->value + 1
                          : 0;
    if (modulus > 1 && !(modulus & (modulus - 1))) {
        isl_pw_aff *whole = affine_value(place, atom->operands[0]);
        return whole ? isl_pw_aff_mod_val(whole, isl_val_int_from_si(place->model->isl, modulus))
                     : NULL;
    }
    bool divides = (atom->op == OP_DIV || atom->op == OP_MOD) &&
                   atom->operands[1]->kind == EXPR_INT && atom->operands[1]->value > 0;
    if (!divides && atom->op != OP_MIN && atom->op != OP_MAX)
        return NULL;
    g_autoptr(isl_pw_aff) left = affine_value(place, atom->operands[0]);
    g_autoptr(isl_pw_aff) right = affine_value(place, atom->operands[1]);
    return BOTH(isl_pw_aff,
                (atom->op == OP_DIV   ? isl_pw_aff_tdiv_q
                 : atom->op == OP_MOD ? isl_pw_aff_tdiv_r
                 : atom->op == OP_MIN ? isl_pw_aff_min
                                      : isl_pw_aff_max),
                left, right);
}

/* NULL if the expression is not piecewise affine. */
static isl_pw_aff *affine_value(struct place *place, struct expr *expr)
{
    if (!type_is_integer(expr->type))
        return NULL;
    g_autoptr(GPtrArray) assumptions = g_ptr_array_new();
    struct poly *value = poly_from_expr(expr, assumptions);
    g_autoptr(isl_pw_aff) sum = plain_affine(place, poly_constant(0));
    for (int i = 0; i < value->count; i++) {
        const struct term *term = &value->terms[i];
        isl_pw_aff *part = plain_affine(place, poly_of_term(term));
        if (!part && term->degree == 1 && (part = piecewise_value(place, term->atoms[0])))
            part = isl_pw_aff_scale_val(part,
                                        isl_val_int_from_si(place->model->isl, term->coefficient));
        if (!part)
            return NULL;
        sum = isl_pw_aff_add(sum, part);
    }
    /* A subscript may wrap around all 64 bits, but a value that is compared may not. */
    if (!expr->type->is_signed && expr->type->size >= type_index()->size)
        g_ptr_array_add(assumptions, value);
    return require_all(place, assumptions) ? g_steal_pointer(&sum) : NULL;
}

/* Writes counters in terms of the dims, and each access to memory as base[polynomial]. */
static struct expr *rewrite(struct expr *expr, void *data)
{
    struct place *place = data;
    for (int i = 0; i < place->shape.depth; i++)
        if (expr == expr_var(place->shape.dims[i]->loop->var))
            return expr_cast(expr->type, poly_to_expr(place->counters[i], type_index()));
    if ((expr->kind != EXPR_INDEX && expr->kind != EXPR_MEMBER) || !type_is_scalar(expr->type))
        return NULL;
    if (expr->kind == EXPR_MEMBER && expr->field->width_bits) {
        place->model->refused = true;
        return expr;
    }
    g_autoptr(GPtrArray) assumptions = g_ptr_array_new();
    struct address address = address_of_lvalue(expr, assumptions);
    struct poly *elements = poly_divide(address.offset, poly_constant(expr->type->size));
    elements = in_dims(place, elements);
    if (!elements || !require_all(place, assumptions))
        return NULL;
    struct expr *base = expr_map(address.base, rewrite, place);
    return expr_index(expr_cast(type_pointer(expr->type), base),
                      expr_map(poly_to_expr(elements, type_index()), rewrite, place));
}

static void add_statement(struct place *place, struct srcloc loc, struct expr *condition,
                          struct expr *target, struct expr *value)
{
    struct statement shape = place->shape;
    shape.loc = loc;
    shape.condition = condition ? expr_map(condition, rewrite, place) : NULL;
    shape.target = expr_map(target, rewrite, place);
    shape.value = expr_map(value, rewrite, place);
    if (isl_set_is_empty(place->domain) != isl_bool_true)
        model_add_statement(place->model, &shape, isl_set_copy(place->domain));
    place->shape.positions[shape.depth] += POSITION_GAP;
}

static struct expr *conjoin(struct expr *outer, struct expr *inner)
{
    return outer ? expr_binary(OP_LOGICAL_AND, outer, inner) : inner;
}

static void extract_branch(struct place *place, struct stmt *branch, bool in_else, isl_set *domain,
                           struct expr *condition)
{
    struct scope scope = { place->scope, branch, in_else };
    struct place inner = *place;
    inner.scope = &scope;
    inner.domain = domain;
    inner.shape.condition = condition;
    extract(&inner, in_else ? branch->otherwise : branch->body);
    place->shape.positions[place->shape.depth] = inner.shape.positions[place->shape.depth];
}

static struct stmt *only_assignment(struct stmt *block)
{
    bool is_one = block->children->len == 1 && block_at(block, 0)->kind == STMT_ASSIGN;
    return is_one ? block_at(block, 0) : NULL;
}

static bool has_several_parts(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    if (stmt->kind == STMT_IF)
        return stmt->otherwise->children->len > 0;
    return stmt->kind == STMT_BLOCK && stmt->children->len > 1;
}

static void extract_data_branch(struct place *place, struct stmt *branch)
{
    struct expr *outer = place->shape.condition;
    struct stmt *then = only_assignment(branch->body);
    struct stmt *otherwise = only_assignment(branch->otherwise);
    if (then && otherwise && then->target == otherwise->target) {
        add_statement(place, then->loc, outer, then->target,
                      expr_select(branch->value, then->value, otherwise->value));
    } else if (!stmt_any(branch, has_several_parts, NULL)) {
        /* One assignment: nothing can change the condition before it is used. */
        extract_branch(place, branch, false, place->domain, conjoin(outer, branch->value));
    } else {
        struct var *flag = var_new("taken", type_int());
        struct expr *taken = expr_var(flag);
        model_add_temporary(place->model, flag, place->shape.depth, place->shape.dims);
        struct expr *holds = expr_unary(OP_NOT, expr_unary(OP_NOT, branch->value));
        add_statement(place, branch->loc, NULL, taken, conjoin(outer, holds));
        extract_branch(place, branch, false, place->domain, taken);
        extract_branch(place, branch, true, place->domain,
                       conjoin(outer, expr_unary(OP_NOT, taken)));
    }
}

static void extract_if(struct place *place, struct stmt *branch)
{
    g_autoptr(isl_set) holds = affine_condition(place, branch->value);
    if (!holds) {
        place->model->refused |= stmt_contains_loop(branch);
        extract_data_branch(place, branch);
        return;
    }
    for (int in_else = 0; in_else < 2; in_else++) {
        g_autoptr(isl_set) domain =
            isl_set_coalesce((in_else ? isl_set_subtract : isl_set_intersect)(
                isl_set_copy(place->domain), isl_set_copy(holds)));
        extract_branch(place, branch, in_else, domain, place->shape.condition);
    }
}

/* How the accesses in a loop move as its counter grows. */
struct heading {
    struct var *counter;
    bool rises, falls;
    struct poly *start; /* s, from a subscript s - counter */
};

static bool note_heading(struct expr *expr, void *data)
{
    struct heading *heading = data;
    struct poly *slope, *rest;
    g_autoptr(GPtrArray) assumptions = g_ptr_array_new();
    if (expr->kind != EXPR_INDEX ||
        !poly_split(poly_from_expr(expr->operands[1], assumptions), expr_var(heading->counter),
                    &slope, &rest) ||
        !slope || slope->count == 0)
        return false;
    bool falls = slope->terms[slope->count - 1].coefficient < 0;
    heading->falls |= falls;
    heading->rises |= !falls;
    bool is_plain = rest && poly_equal(slope, poly_constant(-1));
    for (int i = 0; is_plain && i < rest->count; i++)
        is_plain = rest->terms[i].degree == 0 || ABS(rest->terms[i].coefficient) == 1;
    if (!heading->start && is_plain)
        heading->start = rest;
    return false;
}

/* The loop's counter in terms of its new dim. */
static struct poly *choose_coordinate(struct place *place, struct stmt *loop, struct dim *dim)
{
    struct poly *coordinate = poly_atom(expr_var(dim->var));
    struct poly *first = in_dims(place, poly_from_expr(loop->lower, NULL));
    g_autoptr(isl_pw_aff) plain_first = plain_affine(place, first);
    if (loop->step > 1)
        return plain_first ? poly_add(first, poly_scale(coordinate, loop->step)) : coordinate;

    struct heading heading = { .counter = loop->var };
    stmt_any_expr(loop->body, note_heading, &heading);
    struct poly *starts[] = { heading.start, poly_plus(poly_from_expr(loop->upper, NULL), -1) };
    for (size_t i = 0; heading.falls && !heading.rises && i < G_N_ELEMENTS(starts); i++) {
        g_autoptr(isl_pw_aff) start = plain_affine(place, starts[i]);
        if (start) {
            dim->descends = true;
            return poly_sub(in_dims(place, starts[i]), coordinate);
        }
    }
    return coordinate;
}

static void extract_loop(struct place *place, struct stmt *loop)
{
    struct model *model = place->model;
    int depth = place->shape.depth;
    struct dim *dim = NEW(struct dim);
    *dim = (struct dim){ .var = var_new(loop->var->name, type_index()), .loop = loop };
    g_ptr_array_add(model->dims, dim);
    g_autoptr(isl_pw_aff) lower = affine_value(place, loop->lower);
    g_autoptr(isl_pw_aff) upper = affine_value(place, loop->upper);
    struct poly *counter = choose_coordinate(place, loop, dim);
    if (!lower || !upper || !counter || depth == MODEL_MAX_DEPTH) {
        model->refused = true;
        return;
    }

    struct scope scope = { place->scope, loop, false };
    struct place inner = *place;
    inner.scope = &scope;
    inner.shape.dims[inner.shape.depth++] = dim;
    inner.shape.positions[depth + 1] = 0;
    inner.counters[depth] = counter;
    g_autoptr(isl_set) domain = isl_set_add_dims(isl_set_copy(place->domain), isl_dim_set, 1);
    inner.domain = domain;
    g_autoptr(isl_pw_aff) value = plain_affine(&inner, counter);
    lower = isl_pw_aff_add_dims(lower, isl_dim_in, 1);
    upper = isl_pw_aff_add_dims(upper, isl_dim_in, 1);
    domain = isl_set_intersect(domain, BOTH(isl_pw_aff, isl_pw_aff_ge_set, value, lower));
    domain = isl_set_intersect(domain, BOTH(isl_pw_aff, isl_pw_aff_lt_set, value, upper));
    /* As in a red-black sweep, whose rows start in turn at odd and even columns. */
    if (loop->step > 1 && poly_equal(counter, poly_atom(expr_var(dim->var))))
        domain = isl_set_intersect(domain, isl_pw_aff_zero_set(isl_pw_aff_mod_val(
                                               BOTH(isl_pw_aff, isl_pw_aff_sub, value, lower),
                                               isl_val_int_from_si(model->isl, loop->step))));
    inner.domain = domain = isl_set_coalesce(domain);

    extract(&inner, loop->body);
    place->shape.positions[depth] += POSITION_GAP;
}

static void extract(struct place *place, struct stmt *stmt)
{
    if (model_failed(place->model))
        return;
    switch (stmt->kind) {
    case STMT_BLOCK:
        FOR_EACH(struct stmt, child, stmt->children)
            extract(place, child);
        break;
    case STMT_DECLARE:
        model_add_temporary(place->model, stmt->var, place->shape.depth, place->shape.dims);
        break;
    case STMT_ASSIGN:
        add_statement(place, stmt->loc, place->shape.condition, stmt->target, stmt->value);
        break;
    case STMT_IF:
        extract_if(place, stmt);
        break;
    case STMT_FOR:
        extract_loop(place, stmt);
        break;
    default:
        place->model->refused = true;
    }
}

void extract_statements(struct model *model)
{
    g_autoptr(isl_set) everywhere = isl_set_universe(isl_space_set_alloc(model->isl, 0, 0));
    extract(&(struct place){ .model = model, .domain = everywhere }, model->tree);
}
