export interface Mail {
  readonly to: string;
  readonly text: string;
}

export interface Mailer {
  /** A handler may run again after a crash, so a real mailer hands the key on to its provider, which drops repeats. */
  send(mail: Mail, options: { idempotencyKey: string; signal: AbortSignal }): Promise<void>;
}

export const printingMailer: Mailer = {
  send: async ({ to, text }) => console.log(`Mail to ${to}: ${text}`),
};
