/* The main loop of a node. Write the four functions below for your board. */
#include "wsnmerge.h"

/* Send a message toward the sink. */
void radio_send(const uint8_t *message, size_t length);

/* Wait for the next message, and give its length: 0 once it is too late for more in this round. They
 * come from the children, or from the parent if `from_parent` is set. */
size_t radio_receive(uint8_t *message, size_t room, int from_parent);

/* Sleep until the next reading, and take it. Gives the index of its class, or -1 if that is not known. */
int sense(float *readings);

/* Act on the class that the model gives a reading. */
void report(int label);

static wsnmerge_node node;
static wsnmerge_model model;
static uint8_t message[WSNMERGE_BUDGET];

static void take_readings(void)
{
    float readings[WSNMERGE_ATTRIBUTES];
    int16_t tamed[WSNMERGE_ATTRIBUTES];

    for (int count = 0; count < WSNMERGE_MAX_READINGS; count++) {
        int label = sense(readings);

        if (!wsnmerge_screen(readings)) continue;
        for (int i = 0; i < WSNMERGE_ATTRIBUTES; i++) tamed[i] = wsnmerge_tame(i, readings[i]);
        if (label >= 0) wsnmerge_add_reading(&node, tamed, label);
        if (model.count) report(wsnmerge_classify(&model, tamed, NULL));
    }
}

int main(void)
{
    size_t heard;
    int length;

    wsnmerge_init(&node);
    for (;;) {
        wsnmerge_begin(&node);
        take_readings();
        wsnmerge_summarise(&node);

        /* A message that is broken changes nothing, so the round goes on without it. */
        while ((heard = radio_receive(message, sizeof message, 0)) > 0) wsnmerge_merge(&node, message, heard);
        length = wsnmerge_encode(&node, message);
        if (length > 0) radio_send(message, (size_t)length);

        /* If the sink sends its model back, the node classifies by that from now on. */
        wsnmerge_begin(&node);
        heard = radio_receive(message, sizeof message, 1);
        if (wsnmerge_merge(&node, message, heard) > 0) wsnmerge_prepare(&model, &node);
    }
}
