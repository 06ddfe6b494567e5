import { defineReaction } from 'indextable';
import { order } from './aggregates.js';
import { events } from './events.js';

const DAY_MS = 86_400_000;

export const fulfilment = defineReaction({
  name: 'fulfilment',
  events,
  category: 'order',
  aggregates: [order],
  on: {
    OrderPlaced: ({ streamId, recordedAt }, { schedule }) =>
      schedule('CancelUnpaid', { id: streamId }, { at: new Date(recordedAt.getTime() + DAY_MS) }),
    OrderPaid: ({ streamId }, { dispatch }) => dispatch('ShipOrder', { id: streamId }),
    ReminderWanted: ({ streamId, data }, { schedule }) =>
      schedule('NoteOrder', { id: streamId, note: 'Reminded' }, { at: new Date(data.at) }),
  },
});

/** It parks every event that it gets. */
export const refunds = defineReaction({
  name: 'refunds',
  events,
  category: 'order',
  attempts: 1,
  on: { OrderReturned: () => Promise.reject(new Error('The bank is down')) },
});
