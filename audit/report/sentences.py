"""One sentence for each cause of a finding. `wording.py` fills in the fields, by the forms after the colons."""

_GATES = {
    "several": "",
    "from_source": "{names:joined}",
    "waived": "The {names[0]} gate is waived: {names[0]:waiver}",
    "waived_failure": "The {names[0]} gate is waived, and would have failed: {names[0]:waiver}",
    "arms_equal": "The runs are equal in {rows:rows}.",
    "arms_differ": "The runs of {arms} differ in {rows:differences}.",
    "match_unknown": "Nothing shows that {arms} had the same {rows:rows}, so the match is unchecked.",
    "match_declared": "On the word of {run.vouched_by}, {arms} had the same {rows:rows}; that is unchecked.",
    "learned": "Every run beats both the untrained model and a predictor that ignores context.",
    "kept_its_skill": "Every run beats a predictor that ignores context, and none ended worse than it started.",
    "learning_unseen": "The evidence holds no training loss, so whether both arms learned is unchecked.",
    "loss_without_floor": "The training loss is logged, but no floor to hold it against, so learning is unchecked.",
    "diverged": "{control:training}, {arm} diverged ({names:seeds}).",
    "ignores_context": "{control:training}, {arm} did not beat a predictor that ignores context ({names:seeds}).",
    "loss_rose": "{control:training}, {arm} ended with a higher loss than it began with ({names:seeds}).",
    "loss_stayed": "{control:training}, {arm} did not beat the untrained model on its own loss ({names:seeds}).",
    "no_recall": "In training, {arm} did not clearly learn its own training items ({names:seeds}).",
    "incentive_unseen": "The batches that were trained on are not known, so what training rewarded is unchecked.",
    "never_mentioned": "The training captions never mention {names:list}, so they cannot reward what is needed.",
    "incentives_met": "Each objective trained as its settings say.",
    "incentive_absent": "The {names[0]:words} of {arm} does not apply.",
    "as_expected": "The {names[0]:words} of {arm} was {value:number} (expected {names[1]:range}).",
    "not_as_expected": "The {names[0]:words} of {arm} was {value:number}, where the card expects {names[1]:range}.",
    "not_as_claimed": "The {names[0]:words} of {arm} was {value:number}, where its objective implies {names[1]:range}.",
    "shows_nothing": "The experiment shows nothing: neither {arm} nor {other} {run.beats} {run.floors}, so it may "
    "be too small to tell them apart.",
    "enough_seeds": "Each arm has at least {names[0]:runs}.",
    "too_few_seeds": "With {names[0]:runs} of {arm} and {names[1]} of {other}, the difference may be luck.",
    "item_noise": "The test items alone give the gain a standard error of {value:size}.",
    "evaluation_noise": "Over the last evaluations it varies by {value:size} (standard deviation).",
    "borrowed_spread": "There is only {names[0]:runs} of {arm}, so the spread of the {names[1]} runs of {other} is "
    "used for both; runs of {arm} may vary more.",
    "seeds_missing": "There is no value for {gain.incomplete:list}.",
    "enough_gain": "{gain:stated}, which is above the required {bar:bar}.",
    "too_little_gain": "{gain:stated}, which is not above the required {bar:bar}.",
    "gain_unsettled": "{gain:stated}, which may or may not be above the required {bar:bar}.",
    "no_worse": "{gain:stated}, so it is no worse than the allowed loss of {bar:bar}.",
    "worse": "{gain:stated}, so it loses more than the allowed {bar:bar}.",
    "may_be_worse": "{gain:stated}, so it may lose more than the allowed {bar:bar}.",
    "run_missing": "There is no value for {gain.incomplete:list}, and a missing or diverged run never passes.",
    "no_interval": "{gain:stated}, and cannot be judged without one.",
    "nothing_to_judge": "This cannot be judged, since the experiment shows nothing.",
    "own_targets": "Each arm is scored on its own targets on {measure}, so the scores cannot be compared unless the "
    "card states “same_targets: true”.",
    "enough_speedup": "The candidate {speedup:speedup}, which is above the required {bar:g}.",
    "too_little_speedup": "The candidate {speedup:speedup}, which falls short of the required {bar:g} times.",
    "speedup_unsettled": "The candidate {speedup:speedup}, and the required {bar:g} times is not settled.",
    "never_gets_there": "Not every run of {arm} reaches the final score of {rival}, which counts against it "
    "({names:seeds}).",
    "rival_stalled": "The rival has its own final score {value:.2f} times before its end, so reaching that score "
    "early shows no saving of {bar:g} times.",
    "no_curves": "A speed-up of {bar:g} needs each run’s score by {speedup.unit}, from before that point of training.",
    "lead_dropped": "With the information that it should depend on taken away ({control:quoted}), the gain falls to "
    "{gain:gain}, within the allowed {bar:bar}.",
    "shortcut": "The lead seems to come from a shortcut: with the information that it should depend on taken away "
    "({control:quoted}), the gain is still {gain:gain}, above the allowed {bar:bar}.",
    "shortcut_unsettled": "A shortcut is not ruled out: under {control:quoted} the gain is {gain:gain}, which may be "
    "above the allowed {bar:bar}.",
    "lead_only_under_control": "Under {control:quoted} the gain is {gain:gain}, above the allowed {bar:bar}, though "
    "there was no clear lead to begin with.",
    "lead_did_not_drop": "Under {control:quoted} the gain is not clearly smaller than before: it drops by {gain:gain}.",
    "no_lead_to_drop": "There is no lead for {control:quoted} to take away, so a shared shortcut is not ruled out.",
    "empty_control": "The control {control:quoted} holds by construction: any two models would tie under it, so it "
    "rules out no shortcut.",
    "cost": "Training {arm} takes {value:.2f} times the {run.cost_kind} of {other}, where {bar:g} is allowed.",
    "cost_unknown": "The training FLOPs of an arm are not known, so the cost cannot be judged.",
    "generation_judged": "Generated output is judged, by {names:titles}.",
    "generation_unknown": "No deciding measure is known to judge generated output; give “generated: true” to one "
    "that does.",
    "generation_not_judged": "The system must generate, but none of the measures that decide judges generated output.",
}
_CHALLENGES = {
    "second_try": "This is a second try: {history:second_try}.",
    "no_second_try": "Nothing has moved in the candidate’s favour since a run that did not pass.",
    "too_small": "The experiment is too small to tell whether {arm} helps.",
    "evidence_unused": "It has not learned to use the information that it should profit from: without it "
    "({control:quoted}) it still scores {bar:score}.",
    "some_did_not_learn": "Not every run of {arm} learned its own training task, so it had no fair chance.",
    "barely_learned": "The loss of {arm} is only {value:.0%} below that of a predictor that ignores context, so it has "
    "barely learned.",
    "loss_never_fell": "The logged training loss of {arm} never fell, so it may not have learned.",
    "features_did_not_improve": "Training barely helped {arm}: it scores {score}, against {bar:score} before training.",
    "no_better_than_start": "At {score}, {arm} is not clearly better than the starting model, at {bar:score}.",
    "baseline_wins": "Without any of this training, {names[0]:floor} scores {bar:score}, which beats both {arms}.",
    "beats_baselines": "The better arm scores {value:score}, against {bar:score} for {names[0]:floor}.",
    "side_effect_shows": "Training does have this side effect: {arm} scores {score}.",
    "margin_too_wide": "The allowed loss of {bar:bar} is so large that a model with no skill would pass too.",
    "readout_does_not_decide": "If {arms} {names[0]:readout}, the gain would be {gain.gain:gain} and the verdict "
    "the same.",
    "readout_decides": "If {arms} {names[0]:readout}, the gain would be {gain.gain:gain} and the verdict {names[1]}.",
    "cost_of_rescoring": "Rescoring takes {value:,.0f} forward passes for each question.",
    "layer_does_not_decide": "With each model read at its best layer ({names[0]} for {arm}, {names[1]} for {other}), "
    "the gain is {gain.gain:gain}, and the result is the same.",
    "layer_decides": "With each model read at its best layer ({names[0]} for {arm}, {names[1]} for {other}), the gain "
    "is {gain.gain:gain}, which changes the result.",
    "one_layer": "Only one layer of each model was read, and the best layer can differ between objectives.",
    "only_a_bound": "On {measure}, the score of {arms} is only an upper bound, so the true one may be better.",
    "unfamiliar_prompts": "On {measure}, prompts such as “{names[0]}” are worded unlike the captions, which can cost "
    "one objective far more than another.",
    "targets_unknown": "Nothing states that {names:titles} scores both objectives on the same targets.",
    "targets_declared": "On the word of {run.vouched_by}, every arm has the same targets on {names:titles}.",
    "other_arm_wins": "Another option clearly does better: {arm} scores {score}, against {other_score} for {other}.",
    "other_arm_may_win": "Another option may do better: {arm} scores {score}, against {other_score} for {other}, with "
    "too few runs to be sure.",
    "other_arm_invalid": "The comparison of {arms} was not valid, so a better option may have been missed.",
    "no_other_arm_wins": "No option that the checks allow clearly beats {arm}. Also tried: {names:arms}.",
    "tuned": "Each learning rate was tuned: {run.chosen_rates}.",
    "not_tuned": "No learning rate was tuned, and the rate that was used may have held {arms} back.",
    "rate_fixed": "The learning rate of {arms} was fixed in advance and not tuned.",
    "tuning_unseen": "Nothing shows three or more tuning trials for {arms}, and one rate can favour either side.",
    "rival_tuned_less": "The rival was tuned less: {names[1]} settings were tried for {other}, and {names[0]} for "
    "{arm}.",
    "trials_declared": "On the word of {run.vouched_by}, at least {value:g} settings were tried for each arm.",
    "every_trial_diverged": "Training {arm} broke down at every learning rate that was tried.",
    "best_rate_is_lowest": "The best rate of {arm}, {value:.2g}, was the lowest one tried, and a lower one may be "
    "better.",
    "best_rate_is_highest": "The best rate of {arm}, {value:.2g}, was the highest one tried, and a higher one may "
    "be better.",
    "better_rate": "Another learning rate changes the result: at {value:g}, {arm} scores {other_score} instead of "
    "{score}.",
    "close_call": "The result is close, and a rate between those tried might improve {arm} by {bar:size}.",
    "lucky_choice": "The runs that won on {measure} also give the verdict, which would not stand if their luck "
    "carried over.",
    "one_size": "Only one model size was tried, and objectives can change places as models grow.",
    "final_size": "On the word of {run.vouched_by}, these runs are at the size that will be used.",
    "lead_flips": "Which side leads depends on size: the gain of {arm} is {rungs[0]:rung}, and {rungs[1]:rung}.",
    "too_few_usable_sizes": "Too few of the sizes that were tried gave a usable result to show a trend.",
    "sizes_without_errors": "The gain goes {rungs:course}, but with no estimate of the error that shows no trend.",
    "trend_unclear": "The results vary too much to show whether the gain changes with size.",
    "failed_at_one_size": "The check that {arm} fails was made at one model size only.",
    "speedup_at_one_size": "The speed-up was measured at one model size only.",
    "trend_holds": "As the model grows, the gain of {arm} goes {rungs:course}, which does not threaten the result.",
    "trend_threatens": "The gain of {arm} goes {rungs:course}, so a larger model may give another result.",
}
_REMARKS = {
    "not_as_registered": "{history.statement}{history.changes:changes}",
    "seeds_changed": "Changing or adding seeds after a result gives luck a second chance of passing.",
    "earlier_runs": "This decision has {history.earlier:earlier}.",
    "one_task_carries": "One task carries the lead on {measure}: without “{names[0]}”, the gain is {value:gain}.",
    "tasks_at_chance": "Both arms are at chance on {names:quoted}, which adds only noise to the average.",
    "tasks_below_baseline": "A baseline without pretraining beats both arms on {names:quoted}.",
    "two_pass": "Both {arms} pass, and they cannot be told apart: the first leads by {gain:gain}.",
    "higher_but_ruled_out": "The score of {arm} is higher, but it is ruled out.",
    "several_candidates": "{value:g} candidates give luck more chances, so each interval is widened.",
    "best_of_sweep": "The deciding measure also chose the best setting, of {names[0]} for {arm} and {names[1]} for "
    "{other}, so the interval is widened.",
    "other_interface": "The test does not exercise the stated interface: the system will be used to "
    "{run.card.decision.interface}, but it was tested on how well it can {names:list}.",
    "never_asked": "Training never asked {arm} for the prediction that the system needs.",
    "seen_items": "The test asks for items that were seen in training, so it shows recall and not generalisation.",
    "idle_guardrail": "The score to keep on {measure} is so poor that a candidate with no skill there would pass too.",
    "adaptation_erases_lead": "Adaptation erases the lead: after fine-tuning on {value:,.0f} labels, the gain of {arm} "
    "is {gain:gain}.",
    "still_moving": "The gain was still moving, by {value:gain} over the last quarter of training.",
    "middle_of_schedule": "A point in the middle of a decaying schedule understates what a shorter run would reach.",
    "no_better_than_untrained": "Training left {arm} no better than its untrained model, at {bar:score}.",
    "unfinished": "Training has not finished for {arm}: it gets {value:.0%} of its own training items right.",
    "near_chance": "Both {arms} are close to chance, so the models may be too small or trained too briefly.",
    "both_pass_control": "Both {arms} still succeed under {control:quoted}, so something else gives the answer away.",
    "blind_model_succeeds": "A blind model, which never sees an image, reaches {score}: the text carries the answer.",
    "low_confidence": "The card asks for only {value:g}% confidence: a gain no better than the threshold would clear "
    "it in up to {bar:.3g}% of audits.",
    "collapse_unseen": "{value:g} runs of each arm cannot show how often training collapses: they can miss a failure "
    "that hits one run in {bar:,.0f}.",
    "stopped_for_items": "Training stopped at {value:g} seeds, since the doubt lies in the test items.",
    "seeds_as_needed": "Seeds were added as needed, with looks at {names:list} seeds. Every interval allows for that.",
    "two_models_only": "With one training run for each arm, the claim is limited to these two models.",
    "scope_world": "Small models in a built-in world show a mechanism; they promise nothing about large models or "
    "real data.",
    "scope_own_data": "Small models in a lab show a mechanism on this data; they promise nothing about large ones.",
    "scope_start": "All seeds share one start, {run.evidence.start}, so the result is about continuing that model "
    "only.",
    "scope_checkpoints": "This is about the models as they were given; their training was not observed.",
    "scope_imported": "The figures are taken from the team’s files as they stand.",
    "scope_trainer": "The figures are those that the team’s own trainer reported, at the sizes that it was run at.",
}
_ADVICE = {
    "change_card": "{names[0]:remedy}{runs:cost}.",
    "fix_fault": "Mend what fails the check for {names[0]:subject}, and run the card again.",
    "enough_runs": "About {value:g} {run.repeats} of each arm would probably settle it{runs:cost}.",
    "more_runs": "Try {value:g} {run.repeats} of each arm{runs:cost}.",
    "more_items": "Add test items: more training runs alone would not settle it.",
    "repeat_rival": "Repeat {arm} until it has three runs{runs:cost}: one more shows the spread, and three give a "
    "verdict.",
    "spread_that_settles": "That settles it if its runs vary by less than {value:size} (standard deviation).",
    "repeat_runs": "Repeat {arm} until it has three runs{runs:cost}.",
    "complete_runs": "Give every run a value, by finishing or repeating those that lack one.",
    "try_rates": "Run {arm} at a learning rate of {names:list} as well{runs:cost}.",
    "try_larger": "Repeat the comparison at a larger size{runs:cost}.",
    "tune_rival": "Try as many settings for {other} as for {arm}.",
    "lift_waiver": "Meet the check for {names[0]:subject}, and remove its waiver.",
    "declare_cost": "Give both arms “declared: {{training_flops: ...}}” (no new runs).",
    "evaluate_more_often": "Evaluate every run throughout its training, and log what it has spent.",
    "train_on": "Train {arm} on until every one of its runs reaches that score.",
    "shorten_rival": "End the runs of {rival} where they stop improving.",
    "choose_shared_measure": "Decide on a measure that scores both arms on the same targets.",
    "narrow_margin": "Allow a smaller loss in “min_gain” (no new runs).",
    "choose_easier_measure": "Decide on a measure on which these models have some skill.",
    "judge_generation": "Add a guardrail on a measure of generated output.",
    "undo_moves": "Undo what has moved, and keep every seed that ran; to settle a close result, add seeds.",
}
SENTENCES = _GATES | _CHALLENGES | _REMARKS | _ADVICE

SUBJECTS = {
    "leakage": "leaks of the answer",
    "match": "an equal footing",
    "learned": "successful training",
    "incentive": "what training rewarded",
    "seeds": "enough training runs",
    "stop_rule": "a large enough gain",
    "shortcut_control": "shortcuts",
    "generation": "generated output",
    "guardrail": "losses on other measures",
    "cost": "cost",
}
"""By a gate's family: the words that complete "the check for ..."."""
CHALLENGES = {
    "tuning": ("Learning rates", "better-tuned learning rates do not change the result"),
    "readout": ("How answers are read", "this way of scoring the models is fair to both"),
    "scale": ("Model size", "the result carries over to the model size you will train"),
    "match": ("Equal training", "nothing but the objective made the difference"),
    "control": ("Shortcuts", "the result does not come from a shortcut"),
    "floor": ("Simple baselines", "the models learned enough to be worth comparing"),
    "other_arms": ("Other objectives", "none of the other objectives is a better option"),
    "history": ("History", "you accept that the test was eased after a result"),
}
"""Each challenge's title, and what must be so for the advice to stand while it is open."""
REMEDIES = {
    "tuning": "Settle the learning rates",
    "readout": "Settle how the models are scored",
    "scale": "Settle the model size",
    "match": "State what both arms shared",
    "control": "Check for shortcuts",
    "floor": "Train longer",
    "other_arms": "Let the better arm compete",
}
STATUSES = {
    "fail": "failed",
    "inconclusive": "unsettled",
    "overturns": "evidence against",
    "weighty": "take note",
    "untested": "still open",
    "waived": "waived",
    "declared": "taken on trust",
    "unchecked": "not verified",
    "pass": "passed",
    "holds": "verdict stands",
}
"""What a page calls each status, worst first."""
