/* The code that brings rows and cells (see nest.h) into their private copies, and back. */
#include "compiler/lanes/gang.h"

/* Rows up to this far apart are loaded as one stretch of memory. */
enum { MAX_DENSE_STRIDE = 8, MAX_CHUNK = 16 };

struct transfer {
    const struct row *row;
    struct expr *array, *pointers;
    struct type *vector;
    struct linear linear;
    int64_t offsets[VECTOR_MAX_LANES];
    bool is_dense;
};

static bool find_linear(const struct gang *gang, const struct row *row, struct linear *linear)
{
    return gang_linear(gang, (struct address){ row->base, NULL, row->offset }, linear);
}

static struct transfer transfer_of(struct gang *gang, const struct staged_row *staged)
{
    const struct row *row = staged->row;
    struct transfer transfer = { row, staged->array, staged->pointers,
                                 .vector = gang_type(gang, row->element) };
    transfer.is_dense =
        !staged->pointers && find_linear(gang, row, &transfer.linear) &&
        gang_lane_offsets(gang, &transfer.linear, row->element->size, transfer.offsets) &&
        ABS(transfer.offsets[1]) <= MAX_DENSE_STRIDE && row->length <= MAX_DENSE_STRIDE &&
        (transfer.offsets[1] != row->length || row->length % 4);
    return transfer;
}

/* Lanes that are not running get a spare row, to load from and to store to. */
static struct expr *row_pointers(struct gang *gang, const struct row *row)
{
    struct expr *first = expr_advance_bytes(row->base, poly_to_expr(row->offset, type_index()));
    struct expr *addresses = gang_value(gang, first);
    if (gang->mask) {
        struct var *spare = var_new("spare", type_array(row->element, row->length));
        gang_emit(gang, stmt_declare(gang->loc, spare));
        addresses = vector_blend(gang->mask, addresses,
                                 vector_splat(addresses->type, expr_address(expr_var(spare))));
    }
    return gang_spill(gang, "rows", addresses);
}

static struct expr *element_pointer(struct gang *gang, const struct transfer *transfer, int lane,
                                    struct poly *element)
{
    struct expr *row = transfer->pointers
                           ? expr_cast(type_pointer(type_byte()),
                                       expr_index(transfer->pointers, expr_int(type_index(), lane)))
                           : gang_lane_pointer(gang, &transfer->linear, lane, 0);
    return expr_advance_bytes(
        row, poly_to_expr(poly_scale(element, transfer->row->element->size), type_index()));
}

static struct expr *slot(struct gang *gang, const struct transfer *transfer, struct poly *element)
{
    return gang_private_pointer(gang, transfer->array,
                                poly_scale(element, transfer->row->element->size));
}

static void fill_slot(struct gang *gang, const struct transfer *transfer, struct poly *element,
                      struct expr *value)
{
    gang_emit(gang,
              stmt_evaluate(gang->loc, NULL, vector_store(slot(gang, transfer, element), value)));
}

static bool load_dense(struct gang *gang, const struct transfer *transfer)
{
    int length = transfer->row->length;
    int64_t last = transfer->offsets[gang->lanes - 1], offsets[VECTOR_MAX_LANES];
    struct extent readable = { MIN(last, 0), MAX(last, 0) + length - 1 };
    struct expr *pointer = gang_lane_pointer(gang, &transfer->linear, 0, 0);
    struct expr *values[MAX_DENSE_STRIDE];
    for (int element = 0; element < length; element++) {
        for (int lane = 0; lane < gang->lanes; lane++)
            offsets[lane] = transfer->offsets[lane] + element;
        values[element] = pattern_load(gang, transfer->vector, pointer, offsets, &readable);
        if (!values[element])
            return false;
    }
    for (int element = 0; element < length; element++)
        fill_slot(gang, transfer, poly_constant(element), values[element]);
    return true;
}

static bool store_dense(struct gang *gang, const struct transfer *transfer)
{
    struct expr *values[MAX_DENSE_STRIDE];
    int64_t offsets[MAX_DENSE_STRIDE * VECTOR_MAX_LANES];
    int count = 0;
    for (int element = 0; element < transfer->row->length; element++) {
        if (!transfer->row->written[element])
            continue;
        for (int lane = 0; lane < gang->lanes; lane++)
            offsets[count * gang->lanes + lane] = transfer->offsets[lane] + element;
        values[count++] =
            vector_load(transfer->vector, slot(gang, transfer, poly_constant(element)));
    }
    return count == 0 || pattern_store(gang, gang_lane_pointer(gang, &transfer->linear, 0, 0),
                                       count, values, offsets);
}

/* Takes vectors that hold `count` elements of one lane after another to one vector for each
 * element, or with `inverse` back, by rounds of dealing lanes into odd and even. */
static void deal(struct gang *gang, struct expr **vectors, int count, bool inverse)
{
    int lanes = gang->lanes, picks[2][VECTOR_MAX_LANES];
    for (int side = 0; side < 2; side++)
        for (int lane = 0; lane < lanes; lane++)
            picks[side][lane] =
                inverse ? side * lanes / 2 + lane / 2 + lane % 2 * lanes : 2 * lane + side;
    for (int round = 1; round < count; round *= 2) {
        struct expr *before[MAX_CHUNK];
        for (int i = 0; i < count; i++)
            before[i] = gang_hold(gang, vectors[i]);
        for (int pair = 0; pair < count / 2; pair++)
            for (int side = 0; side < 2; side++) {
                int near = 2 * pair, far = pair + count / 2;
                vectors[inverse ? near + side
                        : side  ? far
                                : pair] =
                    inverse ? vector_shuffle(before[pair], before[far], lanes, picks[side])
                            : vector_shuffle(before[near], before[near + 1], lanes, picks[side]);
            }
    }
}

/* Moves `count` elements of every lane, from the one numbered `first`. */
static void move_chunk(struct gang *gang, const struct transfer *transfer, struct poly *first,
                       int count, bool is_store)
{
    struct type *element = transfer->vector->element, *piece = type_vector(element, count);

    int64_t stride;
    bool is_joined = !transfer->pointers &&
                     poly_is_constant(transfer->linear.outer_bytes, &stride) &&
                     stride == piece->size;
    int rows = gang->lanes / count, step = is_joined ? rows : 1;
    struct expr *vectors[MAX_CHUNK], *pieces[VECTOR_MAX_LANES];
    for (int i = 0; i < count; i++) {
        for (int row = 0; !is_store && row < rows; row += step)
            pieces[row] = vector_load(type_vector(element, count * step),
                                      element_pointer(gang, transfer, i * rows + row, first));
        vectors[i] = is_store
                         ? vector_load(transfer->vector, slot(gang, transfer, poly_plus(first, i)))
                         : vector_concat(rows / step, pieces);
    }
    deal(gang, vectors, count, is_store);
    for (int i = 0; i < count; i++) {
        struct expr *value = gang_hold(gang, vectors[i]);
        if (!is_store)
            fill_slot(gang, transfer, poly_plus(first, i), value);
        for (int row = 0; is_store && row < rows; row += step) {
            struct expr *pointer = element_pointer(gang, transfer, i * rows + row, first);
            gang_emit(gang, stmt_evaluate(gang->loc, NULL,
                                          vector_store(pointer, vector_slice(value, row * count,
                                                                             count * step))));
        }
    }
}

/* Moves the elements [first, end). The last chunk overlaps the one before, if need be. */
static void move_run(struct gang *gang, const struct transfer *transfer, int first, int end,
                     bool is_store)
{
    int chunk = 1;
    while (2 * chunk <= MIN(MIN(end - first, gang->lanes), MAX_CHUNK))
        chunk *= 2;
    int whole = (end - first) / chunk, left = (end - first) % chunk;
    if (whole > 2) {
        struct var *at = var_new("element", type_index());
        struct stmt *loop = stmt_for(gang->loc, at, expr_int(at->type, first),
                                     expr_int(at->type, first + whole * chunk), chunk, NULL);
        gang_emit(gang, loop);
        struct stmt *out = gang_divert(gang, loop->body);
        move_chunk(gang, transfer, poly_atom(expr_var(at)), chunk, is_store);
        gang_divert(gang, out);
    }
    for (int i = 0; whole <= 2 && i < whole; i++)
        move_chunk(gang, transfer, poly_constant(first + i * chunk), chunk, is_store);
    while (left > 0 && chunk / 2 >= left)
        chunk /= 2;
    if (left > 0)
        move_chunk(gang, transfer, poly_constant(end - chunk), chunk, is_store);
}

static void store_row(struct gang *gang, const struct transfer *transfer)
{
    const struct row *row = transfer->row;
    if (transfer->is_dense && store_dense(gang, transfer))
        return;
    for (int first = 0, end; first < row->length; first = end + 1) {
        for (end = first; end < row->length && row->written[end];)
            end++;
        if (end > first)
            move_run(gang, transfer, first, end, true);
    }
}

void rows_open(struct gang *gang, GPtrArray *rows, struct expr *lanes)
{
    struct expr *mask = gang->mask;
    bool maybe_idle = gang->maybe_idle;
    gang->mask = lanes ? lanes : mask;
    gang->maybe_idle |= lanes != NULL;
    FOR_EACH(struct row, row, rows) {
        struct staged_row *staged = NEW(struct staged_row);
        struct linear linear;
        *staged = (struct staged_row){
            row, gang_private_array(gang, "row", row->length * row->element->size),
            gang->mask || !find_linear(gang, row, &linear) ? row_pointers(gang, row) : NULL
        };
        struct transfer transfer = transfer_of(gang, staged);
        if (row->needs_load && !(transfer.is_dense && load_dense(gang, &transfer)))
            move_run(gang, &transfer, 0, row->length, false);
        g_autoptr(GList) members = g_hash_table_get_keys(row->members);
        for (GList *member = members; member; member = member->next)
            g_hash_table_insert(gang->staged, member->data, staged);
        if (row->length >= MAX_DENSE_STRIDE)
            gang_note(gang, "rows transposed");
    }
    gang->mask = mask;
    gang->maybe_idle = maybe_idle;
}

void rows_close(struct gang *gang, GPtrArray *rows)
{
    FOR_EACH(struct row, row, rows) {
        g_autoptr(GList) members = g_hash_table_get_keys(row->members);
        const struct staged_row *staged = g_hash_table_lookup(gang->staged, members->data);
        struct transfer transfer = transfer_of(gang, staged);
        store_row(gang, &transfer);
        for (GList *member = members; member; member = member->next)
            g_hash_table_remove(gang->staged, member->data);
    }
}

/* Appends `if (condition) { ... }` and diverts statements into it. */
static struct stmt *open_branch(struct gang *gang, struct expr *condition)
{
    struct stmt *branch = stmt_if(gang->loc, condition, NULL, NULL);
    gang_emit(gang, branch);
    return gang_divert(gang, branch->body);
}

static struct expr *loop_runs(const struct stmt *loop)
{
    return expr_binary(OP_LT, loop->lower, loop->upper);
}

/* The lanes that have entered a site since its loop began. */
struct visit {
    struct expr *lanes;
    GPtrArray *cells; /* of the loop */
};

static struct expr *cell_value(const struct gang *gang, const struct cell *cell)
{
    return g_hash_table_lookup(gang->kept, cell->lvalue);
}

void cells_open(struct gang *gang, struct stmt *loop)
{
    GPtrArray *cells = g_hash_table_lookup(gang->nest->cells, loop);
    for (guint i = 0; cells && i < cells->len; i++) {
        const struct cell *cell = cells->pdata[i];

        struct expr *value =
            gang_let(gang, "cell", vector_zero(gang_type(gang, cell->lvalue->type)));
        g_hash_table_insert(gang->kept, cell->lvalue, value);
        const struct visit *visit = g_hash_table_lookup(gang->visits, cell->site);
        if (cell->site == loop) {
            struct stmt *out = open_branch(gang, loop_runs(loop));
            gang_set(gang, value, gang_load_shared(gang, cell->lvalue));
            gang_divert(gang, out);
        } else if (!visit) {
            struct visit first = { gang_let(gang, "visited", vector_zero(gang_mask_type(gang))),
                                   cells };
            g_hash_table_insert(gang->visits, cell->site, arena_copy(&first, sizeof first));
        }
    }
}

void cells_visit(struct gang *gang, struct stmt *block)
{
    const struct visit *visit = g_hash_table_lookup(gang->visits, block);
    if (!visit)
        return;
    struct expr *mask = gang->mask;
    bool maybe_idle = gang->maybe_idle;
    gang->mask = gang_hold(gang, mask_and(expr_unary(OP_COMPLEMENT, visit->lanes), mask));
    gang->maybe_idle = false;
    struct stmt *out = open_branch(gang, vector_any(gang->mask));
    gang_expect(gang, gang->out, 0.02);
    FOR_EACH(struct cell, cell, visit->cells) {
        struct expr *value = cell_value(gang, cell);
        if (cell->site == block)
            gang_set(gang, value,
                     vector_blend(gang->mask, gang_load_shared(gang, cell->lvalue), value));
    }
    gang_set(gang, visit->lanes, expr_binary(OP_OR, visit->lanes, gang->mask));
    gang_divert(gang, out);
    gang->mask = mask;
    gang->maybe_idle = maybe_idle;
}

void cells_close(struct gang *gang, struct stmt *loop)
{
    GPtrArray *cells = g_hash_table_lookup(gang->nest->cells, loop);
    for (guint i = 0; cells && i < cells->len; i++) {
        const struct cell *cell = cells->pdata[i];
        struct expr *value = cell_value(gang, cell), *mask = gang->mask;
        g_hash_table_remove(gang->kept, cell->lvalue);
        if (!cell->is_written)
            continue;
        const struct visit *visit = g_hash_table_lookup(gang->visits, cell->site);
        if (visit)
            gang->mask = visit->lanes;
        struct stmt *out = open_branch(gang, visit ? vector_any(visit->lanes) : loop_runs(loop));
        gang_store_shared(gang, cell->lvalue, value);
        gang_divert(gang, out);
        gang->mask = mask;
    }
}
