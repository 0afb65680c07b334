/* ---- The sink's tree: two bytes a node, depth first. ---- */

#define LEAF 128

int wsnmerge_prepare(wsnmerge_model *model, const uint8_t *message, size_t length)
{
    int nodes, open = 1, waiting = 0;

    if (length > 511 || (length & 3) != 3 || !is_sealed(message, length)) return WSNMERGE_MALFORMED;
    nodes = (int)length >> 1;
    for (const u8 *at = message; at < message + length - 1; at += 2) {
        const int is_sound = at[0] < LEAF ? at[0] < D && at[1] < 255 : at[0] - LEAF < CLASSES;

        if (!open || !is_sound) return WSNMERGE_MALFORMED;
        open += at[0] < LEAF ? 1 : -1;
    }
    if (open) return WSNMERGE_MALFORMED;
    /* Until its right side begins, a cut points to the cut that waits before it. */
    for (int i = 0; i < nodes; i++, message += 2) {
        model->node[i][0] = message[0], model->node[i][1] = message[1];
        if (message[0] < LEAF) {
            model->right[i] = (u8)waiting, waiting = i;
        } else if (i + 1 < nodes) {
            const int cut = waiting;

            waiting = model->right[cut], model->right[cut] = (u8)(i + 1);
        }
    }
    model->nodes = (u8)nodes;
    return (nodes + 1) >> 1;
}

int wsnmerge_classify(const wsnmerge_model *model, const int16_t *words, int *odds)
{
    int i = 0, j;

    if (!model->nodes) return -1;
    while ((j = model->node[i][0]) < LEAF) {
        i = step_of(RANGES + j, words[j]) <= model->node[i][1] ? i + 1 : model->right[i];
    }
    if (odds) *odds = model->node[i][1] - 128;
    return WSNMERGE_EVENT >= 0 && model->node[i][1] >= 128 ? WSNMERGE_EVENT : j - LEAF;
}
