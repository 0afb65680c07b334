/* The main loop of a node. Write the four functions below for your board. */
#include "wsnmerge.h"

/* Send a message toward the sink. */
void radio_send(const uint8_t *message, size_t length);

/* Wait for the next message, and give its length: 0 once it is too late for more in this round. They
 * come from the children, or from the parent if `from_parent` is set. */
size_t radio_receive(uint8_t *message, size_t room, int from_parent);

/* Sleep until the next reading, and take it. Gives the index of its class, or -1 if that is not known. */
int sense(int16_t *words);

/* Act on the class that the model gives a reading. */
void report(int label);

static wsnmerge_node node;
static wsnmerge_model model;
static uint8_t message[WSNMERGE_LONGEST > 511 ? WSNMERGE_LONGEST : 511];

/* Gives the number of those that had a label. */
static uint32_t take_readings(void)
{
    int16_t words[WSNMERGE_ATTRIBUTES];
    uint32_t labelled = 0;

    for (uint32_t count = 0; count < WSNMERGE_READINGS; count++) {
        const int label = sense(words);
        int answer;

        if (!wsnmerge_screen(words)) continue;
        answer = wsnmerge_classify(&model, words, NULL);
        if (label >= 0) wsnmerge_add_reading(&node, words, label), labelled++;
        if (answer >= 0) report(answer);
    }
    return labelled;
}

int main(void)
{
    uint32_t expected = WSNMERGE_READINGS;
    size_t heard;
    int length;

    wsnmerge_init(&node);
    for (;;) {
        wsnmerge_begin(&node, expected);
        expected = take_readings();
        wsnmerge_summarise(&node);

        /* A message that is broken changes nothing, so the round goes on without it. */
        while ((heard = radio_receive(message, sizeof message, 0)) > 0) wsnmerge_merge(&node, message, heard);
        length = wsnmerge_encode(&node, message);
        if (length > 0) radio_send(message, (size_t)length);

        /* If the sink sends its tree, the node classifies by that from now on. */
        wsnmerge_prepare(&model, message, radio_receive(message, sizeof message, 1));
    }
}
