/* Finds rows and cells (see nest.h). Iterations are independent, so a private copy is right as long
 * as nothing else in the same iteration touches its memory. */
#include "compiler/analysis/pointsto.h"
#include "compiler/lanes/nest.h"

enum { MAX_ROW_LENGTH = 256, MAX_ROW_BYTES = 1024, MAX_ROW_GAP = 4 };

/* An access, seen from the start of a block or loop. */
struct use {
    const struct access *access;
    struct address address;
    struct poly *fixed,
        *moving;        /* the terms of the offset that are invariant there, and the rest */
    struct range reach; /* of `moving`, which has the constant */
    bool is_exact;      /* `moving` is a sum of counters with constant bounds */
    bool is_claimed;
};

struct survey {
    struct nest *nest;
    struct region *region;
    GPtrArray *uses;
    GHashTable *claimed; /* lvalues that an enclosing row or cell has taken */
};

static const struct stmt *loop_counting(const struct scope *scope, const struct expr *atom)
{
    for (; scope; scope = scope->outer)
        if (scope->stmt->kind == STMT_FOR && atom == expr_var(scope->stmt->var))
            return loop_constant_trips(scope->stmt) > 0 ? scope->stmt : NULL;
    return NULL;
}

static struct use use_of(const struct survey *survey, const struct access *access)
{
    struct use use = { access, nest_address(survey->nest, access->lvalue), poly_constant(0),
                       poly_constant(0), .is_exact = true };
    for (int i = 0; use.address.offset && i < use.address.offset->count; i++) {
        const struct term *term = &use.address.offset->terms[i];
        bool is_fixed = term->degree > 0;
        for (int k = 0; k < term->degree; k++)
            is_fixed &= region_is_invariant(survey->region, term->atoms[k]);
        struct poly **part = is_fixed ? &use.fixed : &use.moving;
        *part = poly_add(*part, poly_of_term(term));
        const struct stmt *loop =
            term->degree == 1 ? loop_counting(access->scope, term->atoms[0]) : NULL;
        struct range values = poly_range(poly_of_term(term));
        if (loop) {
            int64_t last = loop->lower->value + (loop_constant_trips(loop) - 1) * loop->step;
            values = range_mul((struct range){ loop->lower->value, last },
                               (struct range){ term->coefficient, term->coefficient });
        }
        if (!is_fixed)
            use.reach = range_add(use.reach, values);
        use.is_exact &= is_fixed || loop || term->degree == 0;
    }
    if (!use.address.offset || !region_is_invariant(survey->region, use.address.base))
        use.fixed = NULL;
    return use;
}

static int64_t bytes_of(const struct use *use)
{
    return use->access->lvalue->type->size;
}

/* Whether two accesses may touch the same byte, at any times in one run of the region. */
static bool may_meet(const struct use *a, const struct use *b)
{
    if (a->address.base != b->address.base)
        return may_alias(a->access->lvalue, b->access->lvalue);
    struct poly *apart = poly_sub(a->fixed, b->fixed);
    if (!apart || !a->moving || !b->moving)
        return true;
    struct range distance = range_add(a->reach, range_mul(b->reach, (struct range){ -1, -1 }));
    if (apart->count == 0 && (distance.low >= bytes_of(b) || distance.high <= -bytes_of(a)))
        return false;
    /* Different fields of an array of records. */
    int64_t period =
        poly_common_factor(b->moving, poly_common_factor(a->moving, poly_common_factor(apart, 0)));
    if (period == 0)
        return true;
    int64_t phase = (poly_constant_part(a->moving) - poly_constant_part(b->moving)) % period;
    phase += phase < 0 ? period : 0;
    return phase < bytes_of(b) || phase + bytes_of(a) > period;
}

/* Whether any access outside the set of lvalues conflicts with one in it. */
static bool is_disturbed(const struct survey *survey, GHashTable *lvalues, bool is_written)
{
    FOR_EACH(struct use, own, survey->uses) {
        if (!g_hash_table_contains(lvalues, own->access->lvalue))
            continue;
        FOR_EACH(struct use, other, survey->uses)
            if ((is_written || other->access->is_write) &&
                !g_hash_table_contains(lvalues, other->access->lvalue) && may_meet(own, other))
                return true;
    }
    return false;
}

static bool is_candidate(const struct survey *survey, const struct use *use)
{
    struct expr *lvalue = use->access->lvalue;
    FOR_EACH(struct stmt, ordered, survey->nest->ordered)
        if (ordered_touches(ordered->target, lvalue))
            return false;
    return use->fixed && use->moving && !use->is_claimed && nest_varies(survey->nest, lvalue) &&
           !nest_private_object(survey->nest, lvalue) &&
           !g_hash_table_contains(survey->claimed, lvalue);
}

static bool is_sure(const struct use *use)
{
    for (const struct scope *scope = use->access->scope; scope; scope = scope->outer)
        if (loop_constant_trips(scope->stmt) <= 0)
            return false;
    return use->access->certain;
}

static bool may_join_row(const struct survey *survey, const struct use *use, const struct use *seed)
{
    return is_candidate(survey, use) && use->address.base == seed->address.base &&
           bytes_of(use) == bytes_of(seed) && poly_equal(use->fixed, seed->fixed) &&
           !nest_poly_varies(survey->nest, use->moving) &&
           poly_divide(use->moving, poly_constant(bytes_of(use))) && use->reach.low > -INT32_MAX &&
           use->reach.high < INT32_MAX && (use->is_exact || !use->access->is_write);
}

/* The stretch around the seed that accesses which surely happen prove to be there. */
static struct range row_reach(const struct survey *survey, const struct use *seed)
{
    struct range reach = seed->reach;
    int64_t gap = MAX_ROW_GAP * bytes_of(seed);
    for (bool grew = true; grew;) {
        grew = false;
        FOR_EACH(struct use, use, survey->uses)
            if ((use->reach.low < reach.low || use->reach.high > reach.high) && use->is_exact &&
                may_join_row(survey, use, seed) && is_sure(use) &&
                use->reach.low <= reach.high + gap && use->reach.high >= reach.low - gap) {
                reach = range_union(reach, use->reach);
                grew = true;
            }
    }
    return reach;
}

/* Marks each element that the terms from `term` on can add to `bytes`. */
static void mark_elements(const struct use *use, int term, int64_t bytes, bool *marks)
{
    if (term == use->moving->count) {
        marks[bytes / bytes_of(use)] = true;
        return;
    }
    const struct term *part = &use->moving->terms[term];
    if (part->degree == 0) {
        mark_elements(use, term + 1, bytes + part->coefficient, marks);
        return;
    }
    const struct stmt *loop = loop_counting(use->access->scope, part->atoms[0]);
    for (int64_t value = loop->lower->value; value < loop->upper->value; value += loop->step)
        mark_elements(use, term + 1, bytes + value * part->coefficient, marks);
}

static struct row *row_around(const struct survey *survey, const struct use *seed)
{
    struct range reach = row_reach(survey, seed);
    int64_t length = (reach.high - reach.low) / bytes_of(seed) + 1;
    /* Gathers do as well for a few elements at scattered places. */
    struct linear linear;
    int64_t least = nest_linear(survey->nest, seed->address, &linear) ? 2 : 3;
    if (length < least || length > MAX_ROW_LENGTH || length * bytes_of(seed) > MAX_ROW_BYTES)
        return NULL;
    struct row row = { seed->address.base, poly_plus(seed->fixed, reach.low),
                       seed->access->lvalue->type, (int)length, .written = arena_alloc(length) };
    g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
    bool used[MAX_ROW_LENGTH] = { false }, is_written = false, surely_written = false;
    FOR_EACH(struct use, use, survey->uses) {
        if (!may_join_row(survey, use, seed) || use->reach.low < reach.low ||
            use->reach.high > reach.high)
            continue;
        g_hash_table_insert(members, use->access->lvalue, poly_plus(use->moving, -reach.low));
        if (use->is_exact && use->moving->count <= 4)
            mark_elements(use, 0, -reach.low, used);
        if (use->access->is_write && use->moving->count > 4)
            return NULL;
        if (use->access->is_write)
            mark_elements(use, 0, -reach.low, row.written);
        is_written |= use->access->is_write;
        surely_written |= use->access->is_write && is_sure(use);
        row.needs_load |= !use->access->is_write || !is_sure(use);
    }
    int count = 0;
    for (int i = 0; i < length; i++)
        count += used[i];
    /* Elements that are written only sometimes go back unchanged, so the row must be writable. */
    if (2 * count < length || is_written != surely_written ||
        is_disturbed(survey, members, is_written))
        return NULL;
    row.members = g_steal_pointer(&members);
    return arena_copy(&row, sizeof row);
}

static void find_rows(struct survey *survey, struct stmt *block)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    FOR_EACH(struct use, seed, survey->uses) {
        struct linear linear;
        if (!may_join_row(survey, seed, seed) || !seed->is_exact || !is_sure(seed) ||
            (nest_linear(survey->nest, seed->address, &linear) &&
             nest_is_dense(survey->nest, &linear, bytes_of(seed))))
            continue;
        struct row *row = row_around(survey, seed);
        if (!row)
            continue;
        g_ptr_array_add(rows, row);
        FOR_EACH(struct use, use, survey->uses)
            if (g_hash_table_contains(row->members, use->access->lvalue))
                use->is_claimed = true;
    }
    if (rows->len > 0)
        g_hash_table_insert(survey->nest->rows, block, g_steal_pointer(&rows));
}

struct sighting {
    struct expr *lvalue;
    bool found;
};

static void note_certain_read(struct expr *lvalue, bool certain, void *data)
{
    struct sighting *sighting = data;
    sighting->found |= certain && lvalue == sighting->lvalue;
}

/* Whether every lane that enters the block writes the cell, or reads it if nothing writes it. */
static bool surely_reaches(struct stmt *block, const struct cell *cell)
{
    FOR_EACH(struct stmt, stmt, block->children) {
        struct sighting sighting = { cell->lvalue, stmt->target == cell->lvalue };
        if (!cell->is_written && !stmt_is_loop(stmt))
            stmt_visit_own_reads(stmt, note_certain_read, &sighting);
        if (sighting.found || (stmt->kind == STMT_BLOCK && surely_reaches(stmt, cell)))
            return true;
        if (stmt_jumps_out(stmt))
            break;
    }
    return false;
}

/* Goes down from `stmt` for as long as one child holds all the uses. */
static struct stmt *find_site(struct stmt *stmt, const struct cell *cell)
{
    if (stmt->kind == STMT_BLOCK && surely_reaches(stmt, cell))
        return stmt;
    struct stmt *holder = NULL;
    if (stmt_any_own(stmt, expr_is, cell->lvalue))
        return NULL;
    FOR_EACH_STMT(child, stmt) {
        if (!stmt_any_expr(child, expr_is, cell->lvalue))
            continue;
        if (holder)
            return NULL;
        holder = child;
    }
    return holder ? find_site(holder, cell) : NULL;
}

static gboolean is_visited_site(G_GNUC_UNUSED void *loop, void *cells, void *site)
{
    FOR_EACH(struct cell, cell, (GPtrArray *)cells)
        if (cell->site == site)
            return true;
    return false;
}

static void find_cells(struct survey *survey, struct stmt *loop)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    FOR_EACH(struct use, seed, survey->uses) {
        if (!is_candidate(survey, seed) || !poly_is_constant(seed->moving, NULL))
            continue;
        struct cell cell = { .lvalue = seed->access->lvalue };
        FOR_EACH(struct use, use, survey->uses)
            cell.is_written |= use->access->is_write && use->access->lvalue == cell.lvalue;
        cell.site = find_site(loop, &cell);
        if (cell.site == loop->body && loop->kind == STMT_FOR)
            cell.site = loop;
        g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
        g_hash_table_add(own, cell.lvalue);
        struct linear linear;
        bool is_cheap = nest_linear(survey->nest, seed->address, &linear) &&
                        nest_is_dense(survey->nest, &linear, bytes_of(seed));
        /* A site keeps track of its visitors for one loop only. */
        if (!cell.site || (is_cheap && cell.site != loop) ||
            is_disturbed(survey, own, cell.is_written) ||
            g_hash_table_find(survey->nest->cells, is_visited_site, cell.site))
            continue;
        g_ptr_array_add(cells, arena_copy(&cell, sizeof cell));
        FOR_EACH(struct use, use, survey->uses)
            use->is_claimed |= use->access->lvalue == cell.lvalue;
    }
    if (cells->len > 0)
        g_hash_table_insert(survey->nest->cells, loop, g_steal_pointer(&cells));
}

static void search(struct nest *nest, struct stmt *stmt, bool is_body, GHashTable *claimed);

static void search_inside(struct nest *nest, struct stmt *stmt, GHashTable *claimed)
{
    FOR_EACH_STMT(child, stmt)
        search(nest, child, stmt_is_loop(stmt) || stmt->kind == STMT_IF, claimed);
}

static void search(struct nest *nest, struct stmt *stmt, bool is_body, GHashTable *claimed)
{
    if ((!is_body && !stmt_is_loop(stmt)) || stmt_jumps_out(stmt)) {
        search_inside(nest, stmt, claimed);
        return;
    }
    g_autoptr(Region) region = region_new(stmt);
    g_autoptr(GPtrArray) uses = g_ptr_array_new_with_free_func(g_free);
    struct survey survey = { nest, region, uses, claimed };
    FOR_EACH(struct access, access, region->accesses) {
        struct use use = use_of(&survey, access);
        g_ptr_array_add(uses, g_memdup2(&use, sizeof use));
    }
    if (!is_body)
        find_cells(&survey, stmt);
    else if (!nest->inner)
        find_rows(&survey, stmt);
    FOR_EACH(struct use, use, uses)
        if (use->is_claimed)
            g_hash_table_add(survey.claimed, use->access->lvalue);
    search_inside(nest, stmt, claimed);
    FOR_EACH(struct use, use, uses)
        if (use->is_claimed)
            g_hash_table_remove(survey.claimed, use->access->lvalue);
}

void reuse_find(struct nest *nest)
{
    g_autoptr(GHashTable) claimed = g_hash_table_new(NULL, NULL);
    search(nest, nest->body, true, claimed);
}
