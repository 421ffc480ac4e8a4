/* Turns loops into streams, outermost first: what does not fit at one level is left to the loops
 * inside. runtime/stream/weft_stream.h shows the code that this writes. The accesses themselves
 * stay as they are until rewrite.c, so that inner loops are analysed in terms of main memory. */
#include "compiler/analysis/pointsto.h"
#include "compiler/scratchpad/mirrors.h"
#include "compiler/scratchpad/pages.h"

enum { FLAG_WRITTEN = 4, FLAG_MARKED = 8 };

/* What the loops around a statement have taken. */
struct nest {
    struct stager *stager;
    int level;
    int64_t used, budget; /* bytes of the store */
    GHashTable *claimed;  /* lvalues */
    enum fusion fusion;
    double runs;     /* likely, in one piece */
    bool is_wrapped; /* the next loop has just been staged as a whole */
    bool is_fallback;
};

struct builder {
    const struct tiling *tiling;
    const struct tile *tile;
    struct stager *stager;
    struct srcloc loc;
    struct expr *level;
    struct expr *lower;        /* the loop's, evaluated once */
    struct window_code *codes; /* for each window */
};

static void stage_tree(struct nest nest, struct stmt *tree);

static struct type *bytes_pointer(void)
{
    return type_pointer(type_byte());
}

static struct expr *as_int(const struct poly *value)
{
    return poly_to_expr(value, type_int());
}

static struct expr *let_call(struct stmt *block, struct var *var, struct expr *call)
{
    block_append(block, stmt_declare(block->loc, var));
    block_append(block, stmt_evaluate(block->loc, expr_var(var), expr_cast(var->type, call)));
    return expr_var(var);
}

static void declare_tile(const struct builder *builder, struct stmt *block, const char *first,
                         const char *count)
{
    const struct tile *tile = builder->tile;
    struct type *wrapping = type_integer((int)tile->first->type->size, false);
    struct expr *number = PRIMITIVE(type_integer(8, false), first, builder->level);
    struct expr *steps = expr_binary_int(OP_MUL, expr_cast(wrapping, number), tile->loop->step);
    let_call(block, tile->first, expr_binary(OP_ADD, expr_cast(wrapping, builder->lower), steps));
    let_call(block, tile->count, PRIMITIVE(type_int(), count, builder->level));
}

/* For one tile's gets or puts of a window. */
static struct expr *planned_ns(const struct tiling *tiling, const struct window *window,
                               bool is_put)
{
    struct window one_way = *window;
    one_way.is_read = !is_put;
    one_way.is_written = is_put;
    bool is_once = window->area == AREA_RESIDENT;
    double ns = window_ns(&tiling->tile, &one_way, tiling->count) / (is_once ? 1 : tiling->count);
    return PRIMITIVE(type_float(4), "weft_times",
                     expr_float(type_float(4), arena_printf("%.4ff", ns)),
                     is_once ? int_constant(1) : expr_var(tiling->tile.count));
}

static struct srcloc loc_of(const struct builder *builder, const struct window *window, bool is_put)
{
    struct srcloc loc = builder->loc;
    for (guint i = window->members->len; i-- > 0;) {
        const struct access *access =
            ((struct member *)window->members->pdata[i])->footprint->access;
        if (access->is_write == is_put && access->stmt->loc.file)
            loc = access->stmt->loc;
    }
    return loc;
}

static void label(const struct builder *builder, struct stmt *block, const struct window *window,
                  bool is_put)
{
    const struct tiling *tiling = builder->tiling;
    struct srcloc loc = loc_of(builder, window, is_put);
    if (builder->stager->paging) {
        pages_show_transfer(block, tiling, window, loc, is_put);
        return;
    }
    struct expr *predicted[FUSION_AUTO];
    struct type *single = type_float(4);
    for (enum fusion fusion = 0; fusion < FUSION_AUTO; fusion++) {
        double ns = is_put ? -1 : tiling_predict_ns(tiling, window, fusion);
        predicted[fusion] = expr_float(single, arena_printf("%.1ff", ns));
        if (ns >= 0)
            predicted[fusion] =
                PRIMITIVE(single, "weft_times", predicted[fusion], tiling_fused_iterations(tiling));
    }
    const char *strategy = is_put                          ? window->is_marked ? "marked" : "exact"
                           : window->area == AREA_RESIDENT ? "resident"
                           : !window->runs                 ? "tiled"
                           : tiling->fusion == FUSION_AUTO ? "partition"
                                                           : fusion_name(tiling->fusion);
    EMIT(block, "WEFT_DMA_SITE", string_constant(loc.file), int_constant(loc.line),
         string_constant(address_name(window->address)), string_constant(strategy),
         predicted[FUSION_EACH], predicted[FUSION_NEAR], predicted[FUSION_WHOLE]);
    bool is_weighed = !is_put && window->runs && tiling->fusion != FUSION_AUTO;
    if (builder->stager->machine->profiles_plans && !is_weighed)
        EMIT(block, "WEFT_DMA_PLANNED", planned_ns(tiling, window, is_put));
}

static struct limits limits_of(const struct builder *builder, const struct window *window)
{
    struct bounds bytes = { NULL, NULL };
    if (!window->is_tight)
        return stager_limits(builder->stager, window->address);
    FOR_EACH(struct member, member, window->members)
        if (!member->footprint->access->is_write)
            bytes = bytes.low ? bounds_union(bytes, member->footprint->bytes)
                              : member->footprint->bytes;
    return (struct limits){ main_address(window->address.base, bytes.low),
                            main_address(window->address.base, poly_plus(bytes.high, 1)) };
}

static void fetch(const struct builder *builder, struct stmt *block, const struct window *window,
                  int index)
{
    struct limits limits = limits_of(builder, window);
    label(builder, block, window, false);
    struct expr *era = window->runs ? NULL : window_era(builder->stager, window);
    if (era) {
        builder->codes[index].is_table = true;
        EMIT(block, "weft_fetch_kept", builder->level, int_constant(index), limits.floor,
             limits.ceiling, era);
        return;
    }
    if (!window->runs) {
        EMIT(block, "weft_fetch", builder->level, int_constant(index), limits.floor,
             limits.ceiling);
        return;
    }
    int64_t pitch = INT64_MAX;
    if (window->pitch)
        poly_is_constant(window->pitch, &pitch);
    int count = (int)window->runs->len;
    int(*rows)[4] = arena_alloc(count * sizeof *rows);
    for (int i = 0; i < count; i++) {
        const struct run *run = &g_array_index(window->runs, struct run, i);
        rows[i][0] = (int)(run->offset / pitch);
        rows[i][1] = (int)(run->offset % pitch);
        rows[i][2] = (int)run->bytes;
        rows[i][3] = (int)run->useful;
    }
    struct expr *table = stager_table(builder->stager, "runs", rows[0], 4 * count);
    EMIT(block, "weft_fetch_runs", builder->level, int_constant(index), limits.floor,
         limits.ceiling, expr_address(expr_deref(table)), int_constant(count));
}

static struct window_code code_of(const struct builder *builder, int index)
{
    const GPtrArray *windows = builder->tiling->windows;
    const struct window *window = windows->pdata[index];
    int kin = 0;
    FOR_EACH(struct window, other, windows)
        kin += other->kin == window->kin;
    return (struct window_code){ .window = window,
                                 .loop = builder->tile->loop,
                                 .loc = loc_of(builder, window, !window->is_read),
                                 .level = builder->level,
                                 .index = index,
                                 .is_alone = kin == 1,
                                 .has_own_pitch =
                                     window->pitch && (window->is_marked ||
                                                       window_local_pitch(builder->tile, window,
                                                                          builder->tiling->count)),
                                 .gets = stmt_block(builder->loc),
                                 .puts = g_ptr_array_new() };
}

static struct stmt *proposals(const struct builder *builder)
{
    const struct tiling *tiling = builder->tiling;
    struct stmt *block = stmt_block(builder->loc), *gets = stmt_block(builder->loc);
    declare_tile(builder, block, "weft_proposed_first", "weft_proposed_count");
    FOR_EACH(struct window, window, tiling->windows) {
        int flags = (int)window->area | (window->is_written ? FLAG_WRITTEN : 0) |
                    (window->is_marked ? FLAG_MARKED : 0);
        EMIT(block, "weft_window", builder->level, int_constant(window_at),
             int_constant(window->kin), int_constant(flags),
             main_address(window->address.base, window_origin(window)),
             poly_to_expr(bounds_extent(window->box.columns), type_int64()),
             poly_to_expr(bounds_extent(window->box.rows), type_int64()),
             window->pitch ? as_int(window->pitch) : int_constant(0),
             int_constant(window_local_pitch(builder->tile, window, tiling->count)));
        builder->codes[window_at] = code_of(builder, (int)window_at);
        block_append(gets, builder->codes[window_at].gets);
        if (window->is_read)
            fetch(builder, builder->codes[window_at].gets, window, (int)window_at);
    }
    struct expr *holds = int_constant(1);
    FOR_EACH(struct poly, condition, tiling->conditions)
        holds = expr_binary(OP_AND, holds,
                            expr_binary_int(OP_GE, poly_to_expr(condition, type_int64()), 0));
    struct expr *accepts = PRIMITIVE(type_int(), "weft_stream_accepts", builder->level,
                                     int_constant(tiling->windows->len), holds);
    block_append(block, stmt_if(builder->loc, accepts, gets, NULL));
    return stmt_while(builder->loc, PRIMITIVE(type_int(), "weft_stream_proposes", builder->level),
                      block);
}

/* A window while a tile runs. */
struct buffer {
    const struct window *window;
    struct expr *data, *marks;
    struct expr *pitch; /* in the scratchpad */
};

static struct expr *local_pointer(const struct builder *builder, struct stmt *block,
                                  const char *name, const char *primitive, int index)
{
    struct var *var = var_new(name, bytes_pointer());
    var->is_restrict = true;
    /* To the analyses, each buffer is an array of its own. */
    pointsto_adopt(var, expr_address(expr_var(var_new(name, type_array(type_byte(), -1)))));
    stager_add_local_pointer(builder->stager, var);
    return let_call(block, var,
                    PRIMITIVE(var->type, primitive, builder->level, int_constant(index)));
}

static struct buffer open_buffer(const struct builder *builder, struct stmt *block,
                                 const struct window *window, int index)
{
    struct expr *base = window->address.base;
    const char *name = window->address.object   ? window->address.object->name
                       : base->kind == EXPR_VAR ? base->var->name
                                                : "row";
    struct buffer buffer = { .window = window };
    buffer.data =
        local_pointer(builder, block, arena_printf("%s_window", name), "weft_window_data", index);
    if (window->is_marked)
        buffer.marks = local_pointer(builder, block, arena_printf("%s_marks", name),
                                     "weft_window_marks", index);
    buffer.pitch = int_constant(window_local_pitch(builder->tile, window, builder->tiling->count));
    if (window->pitch && expr_is_int(buffer.pitch, 0))
        buffer.pitch = let_call(
            block, var_new(arena_printf("%s_pitch", name), type_int()),
            PRIMITIVE(type_int(), "weft_window_pitch", builder->level, int_constant(index)));
    return buffer;
}

/* (row - top) * pitch + (column - left), with the differences as they are. */
static struct expr *local_offset(const struct buffer *buffer, const struct poly *row,
                                 const struct poly *column)
{
    const struct box *box = &buffer->window->box;
    struct expr *rows = expr_binary(OP_SUB, as_int(row), as_int(box->rows.low));
    struct expr *columns = expr_binary(OP_SUB, as_int(column), as_int(box->columns.low));
    struct poly *offset =
        poly_add(poly_mul(poly_sub(row, box->rows.low), poly_from_expr(buffer->pitch, NULL)),
                 poly_sub(column, box->columns.low));
    return offset ? as_int(offset)
                  : expr_binary(OP_ADD, expr_binary(OP_MUL, rows, buffer->pitch), columns);
}

/* A table of offsets in main memory becomes one of rows and one of columns. */
static struct expr *lookup_offset(const struct builder *builder, const struct buffer *buffer,
                                  const struct lookup *lookup)
{
    const struct poly *pitch = buffer->window->pitch;
    int *rows = arena_alloc(lookup->count * sizeof *rows);
    int *columns = arena_alloc(lookup->count * sizeof *columns);
    bool has_rows = false;
    for (int i = 0; i < lookup->count; i++) {
        rows[i] = (int)nearest_row(lookup->offsets[i], pitch);
        columns[i] =
            (int)(lookup->offsets[i] - (rows[i] ? rows[i] * poly_constant_part(pitch) : 0));
        has_rows |= rows[i] != 0;
    }
    struct expr *at = expr_binary(OP_SUB, expr_var(lookup->loop->var), lookup->loop->lower);
    struct expr *offset =
        expr_index(stager_table(builder->stager, "columns", columns, lookup->count), at);
    if (!has_rows)
        return offset;
    struct expr *row = expr_index(stager_table(builder->stager, "rows", rows, lookup->count), at);
    return expr_binary(OP_ADD, expr_binary(OP_MUL, row, buffer->pitch), offset);
}

static void place_members(const struct builder *builder, const struct buffer *buffer,
                          GHashTable *placements)
{
    FOR_EACH(struct member, member, buffer->window->members) {
        struct expr *lvalue = member->footprint->access->lvalue;
        if (g_hash_table_contains(placements, lvalue))
            continue;
        struct expr *offset = local_offset(buffer, member->row, member->column);
        if (member->footprint->lookup)
            offset = expr_binary(OP_ADD, offset,
                                 lookup_offset(builder, buffer, member->footprint->lookup));
        struct placement *placement = NEW(struct placement);
        placement->lvalue =
            expr_deref(expr_cast(type_pointer(lvalue->type), expr_advance(buffer->data, offset)));
        placement->marks = buffer->marks ? expr_advance(buffer->marks, offset) : NULL;
        g_hash_table_insert(placements, lvalue, placement);
    }
}

static struct expr *in_bytes(const struct poly *rows, struct expr *pitch,
                             const struct poly *columns)
{
    return expr_binary(OP_ADD, expr_binary(OP_MUL, as_int(rows), pitch), as_int(columns));
}

/* The runtime repeats a put along one stride; more of them take loops. */
static void put_shape(const struct builder *builder, struct stmt *block,
                      const struct buffer *buffer, const struct shape *shape)
{
    const struct window *window = buffer->window;
    struct expr *pitch = window->pitch ? as_int(window->pitch) : int_constant(0);
    struct expr *local = local_offset(buffer, shape->row, shape->column);
    struct expr *offset = in_bytes(shape->row, pitch, shape->column);
    struct expr *count = int_constant(1), *local_step = int_constant(0), *step = local_step;
    for (guint i = shape->strides->len; i-- > 0;) {
        const struct stride *stride = shape->strides->pdata[i];
        count = as_int(stride->count);
        local_step = in_bytes(stride->rows, buffer->pitch, stride->columns);
        step = in_bytes(stride->rows, pitch, stride->columns);
        if (i == 0)
            break;
        struct var *at = var_new("part", type_int());
        struct stmt *loop = stmt_for(builder->loc, at, int_constant(0), count, 1, NULL);
        block_append(block, loop);
        block = loop->body;
        local = expr_binary(OP_ADD, local, expr_binary(OP_MUL, expr_var(at), local_step));
        offset = expr_binary(OP_ADD, offset, expr_binary(OP_MUL, expr_var(at), step));
    }
    EMIT(block, "weft_put", builder->level, expr_advance(buffer->data, local),
         main_address(window->address.base, poly_atom(offset)), as_int(shape->width), count,
         local_step, step);
}

static void put(const struct builder *builder, struct stmt *block, const struct buffer *buffer,
                int index)
{
    const struct window *window = buffer->window;
    if (window->area == AREA_RESIDENT) {
        struct stmt *if_last = stmt_if(
            builder->loc, PRIMITIVE(type_int(), "weft_tile_is_last", builder->level), NULL, NULL);
        block_append(block, if_last);
        block = if_last->body;
    }
    label(builder, block, window, true);
    if (window->is_marked)
        EMIT(block, "weft_put_marked", builder->level, int_constant(index));
    else if (!window->shapes)
        EMIT(block, "weft_put_whole", builder->level, int_constant(index),
             limits_of(builder, window).floor, limits_of(builder, window).ceiling);
    else
        FOR_EACH(struct shape, shape, window->shapes) {
            put_shape(builder, block, buffer, shape);
            if (shape->strides->len == 0)
                g_ptr_array_add(builder->codes[index].puts,
                                block_at(block, block->children->len - 1));
        }
}

/* Computes the tile with `loop`, and gives the places of the lvalues in it. */
static GHashTable *compute_staged(const struct builder *builder, struct stmt *block,
                                  struct stmt *loop)
{
    const GPtrArray *windows = builder->tiling->windows;
    GHashTable *placements = g_hash_table_new(NULL, NULL);
    struct buffer buffers[MAX_WINDOWS];
    FOR_EACH(struct window, window, windows) {
        buffers[window_at] = open_buffer(builder, block, window, (int)window_at);
        place_members(builder, &buffers[window_at], placements);
    }
    block_append(block, loop);
    FOR_EACH(struct window, window, windows)
        if (window->is_written)
            put(builder, block, &buffers[window_at], (int)window_at);
    return placements;
}

struct expr *loop_trips(const struct stmt *loop, struct expr *lower)
{
    struct expr *upper = loop->upper;
    struct type *wrapping = type_integer((int)lower->type->size, false);
    struct expr *span = expr_binary(OP_SUB, expr_cast(wrapping, upper), expr_cast(wrapping, lower));
    struct expr *trips = expr_binary_int(
        OP_ADD, expr_binary_int(OP_DIV, expr_binary_int(OP_SUB, span, 1), loop->step), 1);
    return expr_select(expr_binary(OP_LT, lower, upper), trips, expr_int(wrapping, 0));
}

static void open_stream(struct builder *builder, struct stmt *block, int64_t offset)
{
    const struct tiling *tiling = builder->tiling;
    const struct stmt *loop = builder->tile->loop;
    bool is_shared = false;
    FOR_EACH(struct window, window, tiling->windows)
        is_shared |= stager_is_written(builder->stager, window->address);
    builder->lower = loop->lower->count ? block_let(block, "lower", loop->lower) : loop->lower;
    EMIT(block, "weft_stream_open", builder->level, loop_trips(loop, builder->lower),
         int_constant(tiling->count), int_constant(tiling->least_count),
         int_constant(tiling->overlaps), int_constant(is_shared));
    for (enum area area = 0; area < AREA_COUNT; area++) {
        if (tiling->area_bytes[area] > 0)
            EMIT(block, "weft_stream_area", builder->level, int_constant(area),
                 expr_advance(builder->stager->store, int_constant(offset)),
                 int_constant(tiling->area_bytes[area]));
        offset += tiling->area_bytes[area] * tiling_buffers(tiling, area);
    }
}

struct stmt *stmt_twin(const struct stmt *stmt)
{
    if (!stmt)
        return NULL;
    struct stmt *twin = arena_copy(stmt, sizeof *stmt);
    if (stmt->children) {
        twin->children = g_ptr_array_new();
        FOR_EACH(struct stmt, child, stmt->children)
            block_append(twin, stmt_twin(child));
    }
    twin->body = stmt_twin(stmt->body);
    twin->otherwise = stmt_twin(stmt->otherwise);
    stmt_redirect_jumps(twin, stmt, twin);
    return twin;
}

static void build_stream(struct nest nest, struct stmt *site, const struct tiling *tiling)
{
    const struct tile *tile = &tiling->tile;
    struct stager *stager = nest.stager;
    struct builder builder = { tiling,
                               tile,
                               stager,
                               site->loc,
                               int_constant(nest.level),
                               .codes =
                                   arena_alloc(tiling->windows->len * sizeof(struct window_code)) };
    struct stmt *block = stmt_block(site->loc), *turn = stmt_block(site->loc);
    struct stmt *loop = tile->region->tree;
    g_ptr_array_add(stager->tilings, (void *)tiling);
    if (stager->paging)
        pages_show_buffers(block, tiling, true);
    open_stream(&builder, block, nest.used);
    block_append(turn, proposals(&builder));
    struct stmt *work = stmt_block(site->loc), *staged = stmt_block(site->loc);
    struct expr *is_staged = PRIMITIVE(type_int(), "weft_tile_is_staged", builder.level);
    struct stmt *fallback = tiling->may_fail ? stmt_twin(loop) : NULL;
    declare_tile(&builder, work, "weft_tile_first", "weft_tile_count");
    GHashTable *placements = compute_staged(&builder, staged, loop);
    block_append(work, stmt_if(site->loc, is_staged, staged, fallback));
    if (!fallback)
        EMIT(block_last(work)->otherwise, "weft_unstaged", builder.level);
    block_append(turn, work);
    block_append(
        block,
        stmt_while(site->loc, PRIMITIVE(type_int(), "weft_stream_continues", builder.level), turn));
    if (stager->paging)
        pages_show_buffers(block, tiling, false);
    *site = *block;
    g_hash_table_insert(stager->placements, loop, placements);
    g_ptr_array_add(stager->staging->tile_loops, loop);
    for (guint i = 0; !nest.is_fallback && i < tiling->windows->len; i++)
        g_ptr_array_add(stager->window_codes, &builder.codes[i]);
    stager->store_bytes = MAX(stager->store_bytes, nest.used + tiling_bytes(tiling));
    stager->extra_cycles += nest.runs * tiling_issue_cycles(tiling);
    stager->transfer_ns += nest.runs * tiling_ns(tiling);
    stager->written_bytes += nest.runs * tiling_written_bytes(tiling);

    nest.level++;
    nest.fusion = FUSION_AUTO;
    if (fallback) {
        g_hash_table_add(stager->fallbacks, fallback);
        if (!stager->paging)
            g_ptr_array_add(stager->staging->rare_loops, fallback);
        /* The stream has drained by then, so its buffers are free. */
        struct nest unlikely = nest;
        unlikely.runs = 0;
        unlikely.is_fallback = true;
        stage_tree(unlikely, fallback->body);
    }
    g_autoptr(GList) lvalues = g_hash_table_get_keys(placements);
    for (GList *link = lvalues; link; link = link->next)
        g_hash_table_add(nest.claimed, link->data);
    nest.used += tiling_bytes(tiling);
    nest.runs *= tile->trips;
    stage_tree(nest, loop->body);
    for (GList *link = lvalues; link; link = link->next)
        g_hash_table_remove(nest.claimed, link->data);
}

static bool try_stream(struct nest nest, struct stmt *site, struct stmt *loop, enum fusion fusion)
{
    struct tiling *tiling =
        tiling_choose(nest.stager, loop, nest.claimed, nest.budget - nest.used, fusion);
    if (!tiling)
        return false;
    build_stream(nest, site, tiling);
    region_free(tiling->tile.region);
    return true;
}

bool loop_can_be_cut(struct stmt *loop)
{
    return loop->kind == STMT_FOR && loop->var->type->size >= 4 && !stmt_jumps_to(loop, loop) &&
           !stmt_jumps_out(loop);
}

static bool try_forced(struct nest nest, struct stmt *loop)
{
    struct stmt *fused = tiling_fusion_loop(loop);
    if (!fused || !loop_can_be_cut(fused))
        return false;
    if (try_stream(nest, fused, fused, nest.fusion))
        return true;
    g_ptr_array_add(nest.stager->notes,
                    (void *)arena_printf("%s:%d: dma=%s does not fit the local store or has "
                                         "no constant runs to fetch here; dma=auto is used instead",
                                         fused->loc.file, fused->loc.line,
                                         fusion_name(nest.fusion)));
    return false;
}

/* A loop that cannot be cut is the one iteration of a loop around it. */
static bool try_whole(struct nest nest, struct stmt *loop)
{
    struct stmt *body = stmt_block(loop->loc);
    block_append(body, stmt_twin(loop));
    nest.is_wrapped = true;
    return try_stream(
        nest, loop,
        stmt_for(loop->loc, var_new("once", type_int()), int_constant(0), int_constant(1), 1, body),
        FUSION_AUTO);
}

static void stage_tree(struct nest nest, struct stmt *tree)
{
    if (stmt_is_loop(tree)) {
        if (nest.level < MAX_LEVELS && tree != nest.stager->bands && !stmt_synchronizes(tree) &&
            !stmt_jumps_out(tree)) {
            if (nest.fusion != FUSION_AUTO && loop_can_be_cut(tree) && try_forced(nest, tree))
                return;
            nest.fusion = FUSION_AUTO;
            if (tree->origin && tree->origin->is_element && loop_can_be_cut(tree) &&
                !nest.is_wrapped && try_whole(nest, tree))
                return;
            if (loop_can_be_cut(tree) ? try_stream(nest, tree, tree, FUSION_AUTO)
                                      : !nest.is_wrapped && try_whole(nest, tree))
                return;
        }
        nest.is_wrapped = false;
        nest.runs *= stager_trips(nest.stager, tree);
    }
    FOR_EACH_STMT(child, tree)
        stage_tree(nest, child);
}

void stager_make_streams(struct stager *stager, int64_t budget)
{
    g_autoptr(GHashTable) claimed = g_hash_table_new(NULL, NULL);
    stage_tree((struct nest){ stager, 0, 0, budget, claimed, stager->fusion, .runs = 1 },
               stager->staging->body);
}
