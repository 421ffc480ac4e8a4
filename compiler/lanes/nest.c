#include "compiler/lanes/nest.h"
#include "compiler/analysis/pointsto.h"

enum { MAX_UNROLLED_TRIPS = 16, MAX_BODY_WEIGHT = 8000 };

bool nest_is_ordered(const struct nest *nest, const struct stmt *stmt)
{
    return g_ptr_array_find(nest->ordered, stmt, NULL);
}

struct address nest_address(const struct nest *nest, struct expr *lvalue)
{
    const struct address *known = g_hash_table_lookup(nest->addresses, lvalue);
    return known ? *known : address_of_lvalue(lvalue, NULL);
}

/* Takes a loop's counter out of `rest`, and gives the bytes that one iteration adds. */
static struct poly *take_stride(const struct nest *nest, const struct stmt *loop,
                                struct poly **rest)
{
    struct poly *factor;
    if (!loop)
        return poly_constant(0);
    if (!*rest || !poly_split(*rest, expr_var(loop->var), &factor, rest) || !factor ||
        nest_poly_varies(nest, factor))
        return NULL;
    return poly_scale(factor, loop->step);
}

bool nest_linear(const struct nest *nest, struct address address, struct linear *linear)
{
    struct poly *rest = address.offset;
    linear->address = address;
    linear->outer_bytes = take_stride(nest, nest->loop, &rest);
    linear->inner_bytes = take_stride(nest, nest->inner, &rest);
    return linear->outer_bytes && linear->inner_bytes && rest && !nest_poly_varies(nest, rest) &&
           !nest_varies(nest, address.base);
}

bool nest_is_dense(const struct nest *nest, const struct linear *linear, int64_t element_bytes)
{
    int64_t stride;
    return poly_is_constant(nest->inner ? linear->inner_bytes : linear->outer_bytes, &stride) &&
           ABS(stride) <= element_bytes;
}

/* Unsigned subscripts are linear only where they do not wrap, which the guard can test. */
static void guard_addresses(struct nest *nest, const struct region *region)
{
    g_autoptr(GHashTable) untestable = g_hash_table_new(NULL, NULL);
    FOR_EACH(struct access, access, region->accesses) {
        struct linear linear;
        if (!nest_varies(nest, access->lvalue) || !nest_linear(nest, access->address, &linear) ||
            nest_linear(nest, address_of_lvalue(access->lvalue, NULL), &linear))
            continue;
        FOR_EACH(struct poly, assumption, access->assumptions)
            if (!guard_require_nonnegative(nest->guard, region, access->scope, assumption))
                g_hash_table_add(untestable, access->lvalue);
        if (g_hash_table_contains(untestable, access->lvalue))
            g_hash_table_remove(nest->addresses, access->lvalue);
        else
            g_hash_table_insert(nest->addresses, access->lvalue,
                                arena_copy(&access->address, sizeof access->address));
    }
}

static bool defeats_clang(const struct nest *nest, const struct region *region)
{
    FOR_EACH(struct access, access, region->accesses) {
        struct linear linear;
        if (nest_varies(nest, access->lvalue) && nest_linear(nest, access->address, &linear) &&
            (!nest_is_dense(nest, &linear, access->lvalue->type->size) ||
             g_hash_table_contains(nest->addresses, access->lvalue)))
            return true;
    }
    return false;
}

static void add_carried(struct nest *nest, struct var *var, const struct carry *carry)
{
    struct carried *carried = NEW(struct carried);
    /* A lane's partial result need not be in the variable's range. */
    *carried = (struct carried){ var, var_new(var->name, var->type), carry };
    stmt_substitute(nest->body, var, expr_var(carried->inside));
    g_ptr_array_add(nest->carried, carried);
}

/* Replaces statements of a tree by their counterparts in its copy. */
static void find_copies(struct stmt *tree, struct stmt *copy, GPtrArray *stmts)
{
    guint at;
    if (g_ptr_array_find(stmts, tree, &at))
        stmts->pdata[at] = copy;
    for (guint i = 0; stmt_child(tree, i); i++)
        find_copies(stmt_child(tree, i), stmt_child(copy, i), stmts);
}

static bool adopt(struct nest *nest, const struct independence *independence)
{
    if (!ordered_find(nest->source, independence, nest->ordered))
        return false;
    find_copies(nest->source, nest->loop, nest->ordered);
    guard_extend(nest->guard, independence->guard);
    FOR_EACH(struct carry, carry, independence->carries) {
        add_carried(nest, carry->var, carry);
        FOR_EACH(struct var, companion, carry->companions)
            add_carried(nest, companion, carry);
    }
    FOR_EACH(struct carried, carried, nest->carried)
        if (carried->inside->type->size > 8)
            return false;
    FOR_EACH(struct private_object, object, independence->private_objects) {
        if (object->op != OP_NONE)
            continue;
        if (!object->var)
            return false;
        nest->keeps_last = true;
        struct var *own = var_new(object->var->name, object->var->type);
        own->address_taken = true;
        pointsto_stand_in(own, object->base);
        stmt_substitute(nest->body, object->var, expr_var(own));
        block_insert(nest->body, 0, stmt_declare(nest->body->loc, own));
    }
    return true;
}

static bool analyse(struct nest *nest)
{
    prepare_statements(nest->body);
    prepare_unroll(nest->body, MAX_UNROLLED_TRIPS);
    if (!nest->plan->target->scratchpad_bytes)
        prepare_narrow_reads(nest->body);
    if (stmt_weight(nest->body) > MAX_BODY_WEIGHT || !prepare_pointers(nest->body))
        return false;
    do
        shapes_find(nest);
    while (prepare_bounds(nest));
    if (!nest->inner && chunks_cut(nest)) {
        prepare_unroll(nest->body, MAX_UNROLLED_TRIPS);
        shapes_find(nest);
    }
    if (!shapes_check(nest))
        return false;
    prepare_ranges(nest);
    g_autoptr(Region) region = region_new(nest->loop);
    guard_addresses(nest, region);
    nest->defeats_clang = defeats_clang(nest, region);
    reuse_find(nest);
    return true;
}

struct nest *nest_new(struct plan *plan, struct stmt *loop, const struct independence *independence,
                      bool with_inner)
{
    g_autoptr(Nest) nest = NEW(struct nest);
    *nest = (struct nest){
        .plan = plan,
        .source = loop,
        .loop = stmt_clone(loop),
        .guard = guard_new(),
        .carried = g_ptr_array_new(),
        .ordered = g_ptr_array_new(),
        .locals = g_hash_table_new(NULL, NULL),
        .divergent = g_hash_table_new(NULL, NULL),
        .blended = g_hash_table_new(NULL, NULL),
        .addresses = g_hash_table_new(NULL, NULL),
        .rows = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        .cells = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
    };
    nest->inner = with_inner ? loop_only_child(nest->loop) : NULL;
    nest->span = with_inner ? (int)loop_constant_trips(nest->inner) : 1;
    nest->body = with_inner ? nest->inner->body : nest->loop->body;
    if (stmt_jumps_out(nest->body) || !adopt(nest, independence) || !analyse(nest))
        return NULL;
    return g_steal_pointer(&nest);
}

void nest_free(struct nest *nest)
{
    g_ptr_array_unref(nest->carried);
    g_ptr_array_unref(nest->ordered);
    g_hash_table_unref(nest->locals);
    g_hash_table_unref(nest->divergent);
    g_hash_table_unref(nest->blended);
    g_hash_table_unref(nest->addresses);
    g_hash_table_unref(nest->rows);
    g_hash_table_unref(nest->cells);
}
