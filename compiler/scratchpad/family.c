/* What holds for all pieces of a parallel statement: which accesses may touch the same memory, and
 * how far a get may reach. Two copies of a byte that is written must never exist at once, so all
 * accesses of a written family go one way at any moment: to windows of one stream, or to the
 * shared cache. */
#include "compiler/analysis/pointsto.h"
#include "compiler/ir/print.h"
#include "compiler/scratchpad/stager.h"

struct expr *main_address(struct expr *base, const struct poly *offset)
{
    return expr_binary(OP_ADD, expr_cast(type_address(), base),
                       poly_to_expr(offset, type_address()));
}

const char *address_name(struct address address)
{
    return address.object ? address.object->name : expr_text(address.base);
}

/* rows[i] and rows[k] may be one pointer, so the entries of a table are one family. */
static struct expr *family_key(struct expr *base)
{
    if (base->kind != EXPR_INDEX && base->kind != EXPR_MEMBER)
        return base;
    return PRIMITIVE(type_void(), "entries", family_key(address_of_lvalue(base, NULL).base),
                     int_constant(base->kind == EXPR_MEMBER ? base->field->offset_bits : 0));
}

struct expr *stager_family(const struct stager *stager, struct address address)
{
    struct expr *family = stager->has_one_family ? int_constant(0) : family_key(address.base);
    while (g_hash_table_contains(stager->families, family))
        family = g_hash_table_lookup(stager->families, family);
    return family;
}

static void unite(struct stager *stager, struct address a, struct address b)
{
    struct expr *one = stager_family(stager, a), *other = stager_family(stager, b);
    if (one != other)
        g_hash_table_insert(stager->families, one, other);
}

bool stager_is_written(const struct stager *stager, struct address address)
{
    return g_hash_table_contains(stager->written, stager_family(stager, address));
}

/* for (first = lower; first < upper; first++) for (end = first + 1; end <= upper; end++) body */
struct region *region_of_all_pieces(const struct stmt *parallel, struct stmt *piece)
{
    struct stmt *ends =
        stmt_for(parallel->loc, parallel->end, expr_binary_int(OP_ADD, expr_var(parallel->var), 1),
                 expr_binary_int(OP_ADD, parallel->upper, 1), 1, piece);
    return region_new(
        stmt_for(parallel->loc, parallel->var, parallel->lower, parallel->upper, 1, ends));
}

struct hoisting {
    struct stager *stager;
    GHashTable *loaded; /* lvalue to variable */
};

/* A variable can always be read. */
static struct expr *hoist_load(struct expr *lvalue, void *data)
{
    struct hoisting *hoisting = data;
    struct stager *stager = hoisting->stager;
    struct expr *value = g_hash_table_lookup(hoisting->loaded, lvalue);
    if (value || lvalue->kind != EXPR_VAR || expr_is_register(lvalue) ||
        !type_is_scalar(lvalue->type) ||
        g_hash_table_contains(stager->local_objects, lvalue->var) ||
        g_hash_table_size(hoisting->loaded) >= MAX_ARGUMENTS / 2 ||
        !region_keeps(stager->whole, lvalue))
        return value;
    value = block_let(stager->staging->prologue, lvalue->var->name, lvalue);
    value->var->likely = lvalue->var->likely;
    pointsto_adopt(value->var, lvalue);
    g_hash_table_insert(hoisting->loaded, lvalue, value);
    return value;
}

static bool hoist_loads(struct stmt *stmt, void *hoisting)
{
    stmt_map_own_reads(stmt, hoist_load, hoisting);
    return false;
}

/* A scalar that pieces share and assign stays in main memory, where a stand-in names it. */
static void share_assigned_registers(struct stager *stager)
{
    struct stmt *body = stager->staging->body;
    g_autoptr(GPtrArray) vars = stmt_free_vars(body);
    FOR_EACH(struct var, var, vars) {
        if (!var_is_register(var) || !stmt_assigns(body, var))
            continue;
        struct argument *argument = NEW(struct argument);
        argument->var = var_copy(var);
        argument->var->address_taken = true;
        argument->value = expr_var(var);
        g_ptr_array_add(stager->staging->arguments, argument);
        stmt_substitute(body, var, expr_var(argument->var));
    }
}

void stager_find_families(struct stager *stager)
{
    stager->whole = region_of_all_pieces(stager->parallel, stager->staging->body);
    struct staging *staging = stager->staging;
    struct srcloc loc = stager->parallel->loc;
    struct guard *guard = guard_new();
    stager->has_one_family = !guard_require_apart(guard, stager->whole);
    struct stmt *allow = stmt_assign(loc, staging->usable,
                                     stager->scratch_fits ? stager->scratch_fits : int_constant(1));
    block_append(staging->prologue,
                 stager->has_one_family ? allow : guard_wrap(guard, allow, stmt_block(loc)));
    g_autoptr(GHashTable) loaded = g_hash_table_new(NULL, NULL);
    stmt_any(stager->staging->body, hoist_loads, &(struct hoisting){ stager, loaded });
    if (!stager->paging)
        share_assigned_registers(stager);
    region_free(stager->whole);
    stager->whole = region_of_all_pieces(stager->parallel, stager->staging->body);
    /* A region names what a pointer is derived from, and one around an inner loop the pointer. */
    FOR_EACH(struct access, access, stager->whole->accesses)
        unite(stager, address_of_lvalue(access->lvalue, NULL), access->address);
    FOR_EACH(struct access, access, stager->whole->accesses)
        if (access->is_write && !stager_is_local(stager, access->address))
            g_hash_table_add(stager->written, stager_family(stager, access->address));
}

static bool has_known_size(struct address address)
{
    return address.object && address.object->type->size > 0;
}

static bool is_bounded(const struct stager *stager, const struct access *access)
{
    g_autoptr(GPtrArray) assumptions = g_ptr_array_new();
    struct bounds bytes = region_footprint(stager->whole, access, assumptions);
    return bytes.low && bytes.high;
}

bool stager_can_limit(const struct stager *stager, const struct access *access)
{
    if (has_known_size(access->address))
        return true;
    bool is_found = false;
    FOR_EACH(struct access, other, stager->whole->accesses) {
        if (other->lvalue != access->lvalue)
            continue;
        if (!is_bounded(stager, other))
            return false;
        is_found = true;
    }
    return is_found && region_is_invariant(stager->whole, access->address.base);
}

static struct expr *extreme(enum op op, struct expr *so_far, const struct poly *bound)
{
    struct expr *value = poly_to_expr(bound, type_int64());
    return so_far && so_far != value ? expr_binary(op, so_far, value) : value;
}

/* Bounds of accesses that may not happen can lie outside the object, so the control core finds out
 * how much of the range can be read. */
static struct limits probe(struct stager *stager, struct expr *base)
{
    struct expr *low = NULL, *high = NULL;
    g_autoptr(GPtrArray) assumptions = g_ptr_array_new();
    FOR_EACH(struct access, access, stager->whole->accesses) {
        if (access->address.base != base || !is_bounded(stager, access))
            continue;
        struct bounds bytes = region_footprint(stager->whole, access, assumptions);
        low = extreme(OP_MIN, low, bytes.low);
        high = extreme(OP_MAX, high, bytes.high);
    }
    struct stmt *prologue = stager->staging->prologue;
    struct expr *zero = expr_int(type_address(), 0), *usable = stager->staging->usable;
    struct limits limits = { block_let(prologue, "floor", zero),
                             block_let(prologue, "ceiling", zero) };
    struct expr *holds = usable;
    FOR_EACH(struct poly, assumption, assumptions)
        holds = expr_binary(OP_LOGICAL_AND, holds,
                            expr_binary_int(OP_GE, poly_to_expr(assumption, type_int64()), 0));
    struct expr *readable =
        PRIMITIVE(type_int(), "weft_find_readable", expr_cast(type_address(), base), low, high,
                  expr_address(limits.floor), expr_address(limits.ceiling));
    block_append(prologue, stmt_evaluate(prologue->loc, usable,
                                         expr_binary(OP_LOGICAL_AND, holds, readable)));
    return limits;
}

struct limits stager_limits(struct stager *stager, struct address address)
{
    if (has_known_size(address))
        return (struct limits){
            main_address(address.base, poly_constant(0)),
            main_address(address.base, poly_constant(address.object->type->size)),
        };
    struct limits *limits = g_hash_table_lookup(stager->limits, address.base);
    if (!limits) {
        limits = NEW(struct limits);
        *limits = probe(stager, address.base);
        g_hash_table_insert(stager->limits, address.base, limits);
    }
    return *limits;
}
